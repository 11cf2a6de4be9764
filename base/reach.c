/* Gets at files by their real paths. */
#include "base/reach.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/array.h"
#include "base/error.h"
#include "base/open.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"

/* Root is seldom held back by a mode, so the kernel is asked before one is changed. */
static bool widen(int fd, const struct stat *status, mode_t needs)
{
    return needs & ~status->st_mode && status->st_uid == geteuid() &&
           faccessat(AT_FDCWD, handle_of(fd).path, (int)(needs >> 6), AT_EACCESS) < 0 &&
           chmod(handle_of(fd).path, (status->st_mode & ALLPERMS) | needs) == 0;
}

static int step(struct reach *reach, const char *text, mode_t needs)
{
    int fd = *text == '/'
                 ? open_deep_folder(text)
                 : open_resolving(reach->fd, text, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    struct stat status;

    if (fd < 0)
        return fd;
    close_descriptor(&reach->fd);
    reach->fd = fd;
    if (fstat(fd, &status) == 0 && widen(fd, &status, needs)) {
        reach->widenings = array_grow(reach->widenings, reach->count, sizeof *reach->widenings);
        reach->widenings[reach->count++] =
            (struct widening){fcntl(fd, F_DUPFD_CLOEXEC, 0), status.st_mode & ALLPERMS};
    }
    return 0;
}

int reach_folder(struct reach *reach, const char *path, mode_t needs)
{
    int result = step(reach, path, needs);

    if (result != -EACCES)
        return result;

    AUTO_FREE char *text = must_copy(path);
    result = step(reach, "/", 0);
    for (char *rest = text + 1; result == 0 && rest;) {
        const char *name = strsep(&rest, "/");

        result = step(reach, name, rest ? S_IXUSR : needs);
    }
    return result;
}

int reach_parent(struct reach *reach, const char *path, mode_t needs)
{
    size_t length = (size_t)(path_base_name(path) - path);
    AUTO_FREE char *folder = must_copy_bytes(path, length > 1 ? length - 1 : length);

    return reach_folder(reach, folder, needs);
}

void reach_end(struct reach *reach)
{
    while (reach->count) {
        struct widening *widening = &reach->widenings[--reach->count];

        chmod(handle_of(widening->fd).path, widening->mode);
        close_descriptor(&widening->fd);
    }
    free(take_pointer(&reach->widenings));
    close_descriptor(&reach->fd);
}

static int open_widened(int folder, const char *name, int flags)
{
    AUTO_CLOSE int pinned = open_resolving(folder, name, O_PATH | O_NOFOLLOW, 0, 0);
    struct stat status;

    if (pinned < 0 || fstat(pinned, &status) < 0 || !S_ISREG(status.st_mode) ||
        !widen(pinned, &status, flags & O_WRONLY ? S_IWUSR : S_IRUSR))
        return -EACCES;

    int fd = open_resolving(AT_FDCWD, handle_of(pinned).path, flags, 0, 0);
    chmod(handle_of(pinned).path, status.st_mode & ALLPERMS);
    return fd;
}

int reach_open(int folder, const char *name, int access)
{
    /* Without O_NONBLOCK, a lease or a FIFO put in the file's place would hold the open up. */
    int flags = access | O_NONBLOCK | O_NOCTTY;
    AUTO_CLOSE int fd = open_resolving(folder, name, flags | O_NOFOLLOW | O_NOATIME, 0, 0);
    struct stat status;

    if (fd == -EPERM)
        fd = open_resolving(folder, name, flags | O_NOFOLLOW, 0, 0);
    if (fd == -EACCES)
        fd = open_widened(folder, name, flags | O_NOATIME);
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)))
        return -EINVAL;
    return take_descriptor(&fd);
}

int reach_open_path(const char *path, int access)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, path, S_IXUSR);

    return result < 0 ? result : reach_open(reach.fd, path_base_name(path), access);
}

int reach_stat(const char *path, struct stat *out)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, path, S_IXUSR);

    return result < 0 ? result
                      : or_errno(fstatat(reach.fd, path_base_name(path), out, AT_SYMLINK_NOFOLLOW));
}

struct walk {
    visitor *visit;
    void *context;
    char **folders; /* found so far, in the order in which they are listed */
    size_t count;
    int failure;
};

static void add_folder(struct walk *walk, char *path)
{
    walk->folders = array_grow(walk->folders, walk->count, sizeof *walk->folders);
    walk->folders[walk->count++] = path;
}

static bool is_folder(int folder, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Each entry is its inode number, a letter for its type, and its name with the NUL. */
static int read_entries(const char *path, struct buffer *entries)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int fd = reach_folder(&reach, path, S_IRUSR | S_IXUSR);

    if (fd == 0)
        fd = open_resolving(reach.fd, ".", O_RDONLY | O_DIRECTORY, 0, 0);
    if (fd < 0)
        return fd;

    AUTO_CLOSEDIR DIR *listing = fdopendir(fd);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        buffer_add(entries, &entry->d_ino, sizeof entry->d_ino);
        buffer_add_byte(entries, is_folder(fd, entry) ? 'd' : '-');
        string_list_add(entries, entry->d_name);
    }
    return entries->overflowed || !listing ? -ENOMEM : 0;
}

static int visit_entries(struct walk *walk, const char *path)
{
    AUTO_BUFFER struct buffer entries = {.limit = 1 << 30};
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = strlen(path) > LONGEST_PATH ? -ENAMETOOLONG : read_entries(path, &entries);

    if (result == 0)
        result = reach_folder(&reach, path, S_IXUSR);
    if (result < 0) {
        walk->failure = walk->failure ? walk->failure : result;
        return 0;
    }
    for (size_t at = 0; at < entries.length && result >= 0;) {
        const char *type = entries.data + at + sizeof(ino_t);
        AUTO_FREE char *inner = path_join(path, type + 1);
        struct sighting sighting = {inner, reach.fd, 0};

        memcpy(&sighting.inode, entries.data + at, sizeof(ino_t));
        at += sizeof(ino_t) + strlen(type) + 1;
        result = walk->visit(&sighting, walk->context);
        if (result == 1 && *type == 'd')
            add_folder(walk, take_pointer(&inner));
    }
    return result < 0 ? result : 0;
}

int reach_walk(const char *path, visitor *visit, void *context)
{
    struct walk walk = {.visit = visit, .context = context};
    int result = 0;

    add_folder(&walk, must_copy(path));
    for (size_t i = 0; i < walk.count; i++) {
        if (result == 0)
            result = visit_entries(&walk, walk.folders[i]);
        free(walk.folders[i]);
    }
    free(walk.folders);
    return result < 0 ? result : walk.failure;
}
