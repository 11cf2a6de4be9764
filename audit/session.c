/* Sessions in the state folder. */
#include "audit/session.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define RUNS_NAME "runs"

const char *session_named_by(const char *run)
{
    return run ? text_after(run, SESSION_PREFIX) : NULL;
}

int session_check_name(const char *name, struct error *error)
{
    if (!*name)
        return error_set(error, EINVAL, "the name of the session is empty");
    if (strlen(name) > SESSION_NAME_LIMIT)
        return error_set(error, EINVAL, "the name of a session can have at most %d characters",
                         SESSION_NAME_LIMIT);
    if (!strchr(LETTERS_AND_DIGITS "_", *name) || name[strspn(name, LETTERS_AND_DIGITS "_.-+@:")])
        return error_set(error, EINVAL,
                         "\"%s\" cannot name a session: use ASCII letters, digits and _, and after "
                         "the first also . - + @ :",
                         name);
    return 0;
}

static char *sessions_folder(struct error *error)
{
    AUTO_FREE char *state = home_state_folder();

    if (!state)
        error_format(error, "there is no folder for sessions: set HOME or XDG_STATE_HOME");
    return state ? path_join(state, "sessions") : NULL;
}

char *session_folder(const char *name)
{
    AUTO_FREE char *sessions = sessions_folder(&(struct error){0});

    return sessions ? path_join(sessions, name) : NULL;
}

/* The kernel puts appends in an order, so there is no lock that a stopped run could keep. */
int session_add_run(const char *name, const char *id, struct error *error)
{
    AUTO_FREE char *sessions = sessions_folder(error);
    if (!sessions)
        return -ENOENT;

    AUTO_FREE char *folder = path_join(sessions, name);
    AUTO_FREE char *path = path_join(folder, RUNS_NAME);
    AUTO_FREE char *line = must_format("%s\n", id);
    AUTO_CLOSE int fd =
        file_make_folders(folder, 0700)
            ?: or_errno(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    int result = fd < 0 ? fd : file_write_all(fd, line, strlen(line));

    return result < 0 ? error_system(error, result, "cannot add the run to %s", path) : 0;
}

/* An id is read back from its newline, as a full disk can leave part of another before it. */
static void add_ids(const struct buffer *text, struct run_list *out)
{
    const char *line = buffer_text(text), *end = line + text->length;

    for (const char *next; (next = memchr(line, '\n', (size_t)(end - line))); line = next + 1) {
        struct run_id id = {{0}};

        if (next - line >= RUN_ID_LENGTH)
            memcpy(id.text, next - RUN_ID_LENGTH, RUN_ID_LENGTH);
        if (!store_is_id(id.text))
            continue;
        out->ids = array_grow(out->ids, out->count, sizeof *out->ids);
        out->ids[out->count++] = id;
    }
}

int session_runs(const char *name, struct run_list *out, struct error *error)
{
    int result = session_check_name(name, error);
    if (result < 0)
        return result;

    AUTO_FREE char *sessions = sessions_folder(error);
    if (!sessions)
        return -ENOENT;

    AUTO_FREE char *path = must_format("%s/%s/" RUNS_NAME, sessions, name);
    AUTO_BUFFER struct buffer text = {0};
    result = file_read(AT_FDCWD, path, &text);
    if (result == -ENOENT)
        return error_set(error, ENOENT, "no session is called \"%s\"; see \"sysgate sessions\"",
                         name);
    if (result < 0)
        return error_system(error, result, "cannot read %s", path);
    *out = (struct run_list){.folder = store_runs_folder(error)};
    add_ids(&text, out);
    return 0;
}

int session_list(struct buffer *names, struct error *error)
{
    AUTO_FREE char *sessions = sessions_folder(error);
    if (!sessions)
        return -ENOENT;

    AUTO_CLOSEDIR DIR *listing = opendir(sessions);
    if (!listing && errno != ENOENT)
        return error_system(error, negative_errno(), "cannot list %s", sessions);
    for (const struct dirent *item; listing && (item = readdir(listing));)
        if (session_check_name(item->d_name, &(struct error){0}) == 0)
            string_list_add(names, item->d_name);
    return 0;
}
