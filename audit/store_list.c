/* Lists the runs in the state folder, and tells which are in use. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "audit/store.h"
#include "base/array.h"
#include "base/folder.h"

enum {
    SECONDS_TO_TAKE_HOLD = 60
};

int store_is_held(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    /* A folder is made first, then held, then filled. */
    if (time(NULL) - status.st_mtime < SECONDS_TO_TAKE_HOLD && folder_is_empty(folder))
        return 1;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    return errno == EWOULDBLOCK ? 1 : negative_errno();
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, RUN_ID_LENGTH);
}

int store_list(struct run_list *out, struct error *error)
{
    AUTO_FREE char *runs = store_runs_folder(error);
    if (!runs)
        return -ENOENT;

    AUTO_CLOSEDIR DIR *listing = opendir(runs);
    if (!listing && errno != ENOENT)
        return error_system(error, negative_errno(), "cannot list %s", runs);

    *out = (struct run_list){.folder = take_pointer(&runs)};
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        if (!store_is_id(item->d_name))
            continue;
        out->ids = array_grow(out->ids, out->count, sizeof *out->ids);
        memcpy(out->ids[out->count++].text, item->d_name, RUN_ID_LENGTH + 1);
    }
    if (out->count)
        qsort(out->ids, out->count, sizeof *out->ids, compare_ids);
    return 0;
}

void run_list_free(struct run_list *list)
{
    free(list->ids);
    free(list->folder);
}
