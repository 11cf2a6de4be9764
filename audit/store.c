/* Gives a run its id and its folder. */
#include "audit/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "audit/entry.h"
#include "audit/reader.h"
#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"

enum {
    TICKS_A_SECOND = 100000, /* ten digits last until the year 2326 */
    MOST_ATTEMPTS = 1000,
};

bool store_is_id(const char *text)
{
    return strspn(text, RUN_ID_DIGITS) == RUN_ID_LENGTH && !text[RUN_ID_LENGTH];
}

struct run_id store_new_id(void)
{
    struct run_id id = {{0}};
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t ticks = (uint64_t)now.tv_sec * TICKS_A_SECOND +
                     (uint64_t)now.tv_nsec / (1000000000 / TICKS_A_SECOND);
    for (size_t i = RUN_ID_LENGTH; i-- > 0; ticks /= 32)
        id.text[i] = RUN_ID_DIGITS[ticks % 32];
    return id;
}

char *store_runs_folder(struct error *error)
{
    AUTO_FREE char *state = home_state_folder();

    if (!state)
        error_format(error, "there is no folder for runs: set HOME or XDG_STATE_HOME");
    return state ? must_format("%s/runs", state) : NULL;
}

char *store_folder(const struct run_id *id)
{
    AUTO_FREE char *runs = store_runs_folder(&(struct error){0});

    return runs ? must_format("%s/%s", runs, id->text) : NULL;
}

/* The log's own lock would not do: a file that --log named can be moved away while the run lasts.
 */
static void store_hold(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_SH) == 0)
        take_descriptor(&fd);
}

int store_add(struct run_id *id, char **folder, struct error *error)
{
    AUTO_FREE char *runs = store_runs_folder(error);
    if (!runs)
        return -ENOENT;

    int result = file_make_folders(runs, 0700);
    for (int attempt = 0; attempt < MOST_ATTEMPTS && (result == 0 || result == -EEXIST);
         attempt++) {
        AUTO_FREE char *path = must_format("%s/%s", runs, id->text);

        result = or_errno(mkdir(path, 0700));
        if (result == 0) {
            store_hold(path);
            *folder = take_pointer(&path);
            return 0;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_A_SECOND}, NULL);
        *id = store_new_id();
    }
    return error_system(error, result, "cannot make a folder in %s (XDG_STATE_HOME moves it)",
                        runs);
}

int store_id_in_log(const char *path, struct run_id *out)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    AUTO_BUFFER struct buffer id = {0};
    struct error ignored;
    struct entry entry;
    struct span line;

    int result = reader_open(&reader, path, &ignored);
    if (result >= 0)
        result = reader_next(&reader, &line);
    if (result <= 0)
        return result < 0 ? result : -EBADMSG;
    if (!entry_parse(line, &entry) || !entry_is(&entry, "op", "start") ||
        !scan_text(entry_get(&entry, "id"), &id) || !store_is_id(buffer_text(&id)))
        return -EBADMSG;
    memcpy(out->text, buffer_text(&id), sizeof out->text);
    return 0;
}
