/* Folders that lie deeper than PATH_MAX. */
#include "supervisor/resolve/deep.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/open.h"
#include "base/path.h"
#include "supervisor/resolve/mounts.h"
#include "supervisor/resolve/name.h"

enum {
    MOST_BYTES = 8 << 20 /* past this all are forgotten */
};

/* A path is that of the parent, if there is one, and then `tail`. Neither ever changes. */
struct known {
    const struct known *parent;
    char *tail;
    size_t length; /* of the whole path */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map folders = {.value_size = sizeof(struct known)};
static size_t bytes_kept;

static struct known *entry_for(const struct stat *folder, bool adding)
{
    const uint64_t key[2] = {folder->st_dev, folder->st_ino};

    return adding ? map_add(&folders, key, sizeof key) : map_find(&folders, key, sizeof key);
}

static bool forget(void *value, void *context)
{
    (void)context;
    free(((struct known *)value)->tail);
    return false;
}

static void forget_all(void)
{
    map_sweep(&folders, forget, NULL);
    bytes_kept = 0;
}

void deep_remember(const struct stat *folder, const struct stat *parent, const char *path)
{
    HOLD(&lock);

    if (bytes_kept > MOST_BYTES || entry_for(folder, false))
        forget_all();

    const struct known *above = parent ? entry_for(parent, false) : NULL;
    const char *last = path_base_name(path) - 1;
    if (above && above->length != (size_t)(last - path))
        above = NULL;

    struct known *known = entry_for(folder, true);
    *known = (struct known){above, must_copy(above ? last : path), strlen(path)};
    bytes_kept += sizeof *known + strlen(known->tail);
}

static char *guess(const struct stat *folder)
{
    HOLD(&lock);
    const struct known *known = entry_for(folder, false);
    char *path = known ? must_allocate(known->length + 1, 1) : NULL;

    for (; known; known = known->parent) {
        size_t start = known->parent ? known->parent->length : 0;

        memcpy(path + start, known->tail, known->length - start);
    }
    return path;
}

/* A folder has one name in each mount, so the inode and the mount together leave no doubt. */
bool deep_recall(int fd, const struct stat *folder, struct buffer *path)
{
    AUTO_FREE char *text = guess(folder);
    AUTO_CLOSE int found = text ? open_deep_folder(text) : -1;
    struct stat status;

    if (found < 0 || fstat(found, &status) < 0 || !same_file(&status, folder) ||
        mount_of(found, "") != mount_of(fd, ""))
        return false;
    buffer_add_text(path, text);
    return true;
}
