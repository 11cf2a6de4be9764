/* Finds a file's writers: by a lease where one can be had, and by name through /proc. */
#include "undo/holders.h"

#include <fcntl.h>
#include <poll.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/open.h"
#include "base/writers.h"
#include "supervisor/snapshot/tracker.h"
#include "supervisor/tracee/tree.h"

enum {
    PAUSE_MILLISECONDS = 5,
    PATIENCE_MILLISECONDS = 500,
};

/* The link that stands for a descriptor has the owner's write bit if the descriptor can write. */
static void survey_process(pid_t pid, const struct lineage *lineage, void *context)
{
    struct holders *holders = context;
    AUTO_FREE char *path = must_format("/proc/%d/fd", pid);
    AUTO_CLOSEDIR DIR *listing = opendir(path);
    struct stat link, file;

    (void)lineage;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (fstatat(dirfd(listing), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISLNK(link.st_mode) || !(link.st_mode & S_IWUSR) ||
            fstatat(dirfd(listing), entry->d_name, &file, 0) < 0)
            continue;

        const struct file_key key = file_key_of(&file);
        *(pid_t *)map_add(&holders->by_file, &key, sizeof key) = pid;
    }
}

static pid_t find_holder(struct holders *holders, const struct stat *status)
{
    const struct file_key key = file_key_of(status);

    if (!holders->surveyed) {
        holders->by_file.value_size = sizeof(pid_t);
        tree_survey(survey_process, holders);
        holders->surveyed = true;
    }

    const pid_t *pid = map_find(&holders->by_file, &key, sizeof key);
    return pid ? *pid : 0;
}

/*
 * A file stays open for a moment past its last close while a supervisor has borrowed the
 * descriptor, or any program is looking at it in /proc. Neither shows in the survey, and neither
 * writes.
 */
static bool unnamed_writer_counts(struct holders *holders, int pin, const struct stat *before)
{
    struct stat after;

    for (; holders->waited < PATIENCE_MILLISECONDS; holders->waited += PAUSE_MILLISECONDS) {
        if (writers_find(pin) == WRITERS_NONE)
            return fstat(pin, &after) < 0 || after.st_size != before->st_size ||
                   after.st_ctim.tv_sec != before->st_ctim.tv_sec ||
                   after.st_ctim.tv_nsec != before->st_ctim.tv_nsec;
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    return true;
}

char *holders_describe(struct holders *holders, int folder, const char *name)
{
    AUTO_CLOSE int pin = open_resolving(folder, name, O_PATH | O_NOFOLLOW, 0, 0);
    struct stat status;

    if (fstat(pin, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;

    enum writers writers = writers_find(pin);
    pid_t pid = writers == WRITERS_NONE ? 0 : find_holder(holders, &status);
    if (!pid)
        return writers == WRITERS_SOME && unnamed_writer_counts(holders, pin, &status)
                   ? must_copy("a process has it open for writing")
                   : NULL;

    AUTO_FREE char *path = must_format("/proc/%d/comm", pid);
    AUTO_BUFFER struct buffer program = {.limit = 256};
    file_read(AT_FDCWD, path, &program);
    return must_format("%.*s[%d] has it open for writing",
                       (int)strcspn(buffer_text(&program), "\n"), buffer_text(&program), pid);
}

void holders_free(struct holders *holders)
{
    map_free(&holders->by_file);
}
