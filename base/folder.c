/* Whole folder trees. A walk holds one descriptor and no path, so depth has no limit. */
#include "base/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

enum {
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    BLOCK_SIZE = 512,
};

/* A folder that the walk is in, or beneath. */
struct level {
    struct stat folder;
    char **names; /* yet to be visited, from the last; that one stays while the walk is inside it */
    size_t count;
};

struct walk {
    bool removing;
    int fd; /* of the deepest level */
    struct level *levels;
    size_t depth;
    struct map linked; /* inodes with several names that have been counted */
    uint64_t bytes;
    int failure;
};

static void note(struct walk *walk, int result)
{
    if (result < 0 && result != -ENOENT && !walk->failure)
        walk->failure = result;
}

static int list_names(int fd, struct level *level)
{
    AUTO_CLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSEDIR DIR *listing = copy < 0 ? NULL : fdopendir(copy);

    if (!listing)
        return negative_errno();
    take_descriptor(&copy);
    for (const struct dirent *item; (errno = 0, item = readdir(listing));) {
        if (text_equal(item->d_name, ".") || text_equal(item->d_name, ".."))
            continue;
        level->names = array_grow(level->names, level->count, sizeof *level->names);
        level->names[level->count++] = must_copy(item->d_name);
    }
    return -errno;
}

static int descend(struct walk *walk, const char *name, mode_t mode)
{
    struct level level = {0};

    if (walk->removing && (mode & S_IRWXU) != S_IRWXU &&
        fchmodat(walk->fd, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();

    /* By way of ".", which needs the right to search: without that there is no way back up. */
    AUTO_CLOSE int named = openat(walk->fd, name, FOLDER_FLAGS);
    AUTO_CLOSE int fd = named < 0 ? -1 : openat(named, ".", FOLDER_FLAGS);
    if (fd < 0 || fstat(fd, &level.folder) < 0)
        return negative_errno();

    note(walk, list_names(fd, &level));
    walk->levels = array_grow(walk->levels, walk->depth, sizeof *walk->levels);
    walk->levels[walk->depth++] = level;
    close_descriptor(&walk->fd);
    walk->fd = take_descriptor(&fd);
    return 0;
}

static void count(struct walk *walk, const struct statx *status)
{
    bool *counted = !walk->removing && status->stx_nlink > 1 && !S_ISDIR(status->stx_mode)
                        ? map_add(&walk->linked, &status->stx_ino, sizeof status->stx_ino)
                        : &(bool){false};

    if (!*counted)
        walk->bytes += status->stx_blocks * BLOCK_SIZE;
    *counted = true;
}

/* Returns true if the walk is now inside it. */
static bool visit(struct walk *walk, const char *name)
{
    struct statx status;
    int result = or_errno(
        statx(walk->fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &status));

    if (result == 0 && status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        result = -EBUSY;
    if (result == 0)
        count(walk, &status);
    if (result == 0 && S_ISDIR(status.stx_mode) &&
        (result = descend(walk, name, status.stx_mode)) == 0)
        return true;
    if (result == 0 && walk->removing)
        result = or_errno(unlinkat(walk->fd, name, 0));
    note(walk, result);
    return false;
}

/* If the folder was moved meanwhile, ".." is somewhere that is not ours. */
static int ascend(struct walk *walk)
{
    struct level *above = &walk->levels[walk->depth - 2];
    AUTO_CLOSE int fd = openat(walk->fd, "..", FOLDER_FLAGS);
    struct stat found;

    if (fd < 0 || fstat(fd, &found) < 0)
        return negative_errno();
    if (found.st_dev != above->folder.st_dev || found.st_ino != above->folder.st_ino)
        return -ESTALE;
    close_descriptor(&walk->fd);
    walk->fd = take_descriptor(&fd);
    free(walk->levels[--walk->depth].names);

    AUTO_FREE char *name = above->names[--above->count];
    if (walk->removing)
        note(walk, or_errno(unlinkat(walk->fd, name, AT_REMOVEDIR)));
    return 0;
}

static void walk_free(struct walk *walk)
{
    for (struct level *level = walk->levels; walk->depth; level++, walk->depth--) {
        while (level->count)
            free(level->names[--level->count]);
        free(level->names);
    }
    free(walk->levels);
    map_free(&walk->linked);
    close_descriptor(&walk->fd);
}

static int walk_tree(const char *path, bool removing, uint64_t *bytes)
{
    CLEANUP(walk_free)
    struct walk walk = {.removing = removing, .fd = AT_FDCWD, .linked.value_size = sizeof(bool)};
    bool is_folder = visit(&walk, path);
    int result = 0;

    while (is_folder && result == 0 && (walk.depth > 1 || walk.levels[0].count)) {
        struct level *level = &walk.levels[walk.depth - 1];

        if (level->count == 0)
            result = ascend(&walk);
        else if (!visit(&walk, level->names[level->count - 1]))
            free(level->names[--level->count]);
    }
    note(&walk, result);
    if (is_folder && removing)
        note(&walk, or_errno(rmdir(path)));
    *bytes += walk.bytes;
    return walk.failure;
}

int folder_measure(const char *path, uint64_t *bytes)
{
    return walk_tree(path, false, bytes);
}

int folder_remove(const char *path)
{
    return walk_tree(path, true, &(uint64_t){0});
}

bool folder_is_empty(const char *path)
{
    AUTO_CLOSEDIR DIR *listing = opendir(path);
    int names = 0;

    while (listing && names <= 2 && readdir(listing))
        names++;
    return names <= 2;
}
