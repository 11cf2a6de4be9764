/* Reads and compares a file's metadata. */
#include "undo/store/state.h"

#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/array.h"
#include "base/error.h"
#include "base/kernel.h"
#include "base/open.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "base/text.h"

/* The system gives every file its label, and seldom lets a user choose another. */
static const char label[] = "security.selinux";

static void add_hex(struct buffer *out, const void *bytes, size_t length, char end)
{
    char *room = buffer_reserve(out, length * 2 + 1);

    if (!room)
        return;
    sodium_bin2hex(room, length * 2 + 1, bytes, length);
    room[length * 2] = end;
    buffer_advance(out, length * 2 + 1);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Returns -EACCES if one of them could not be read; the others are still given. */
static int read_xattrs(const char *handle, char **out)
{
    AUTO_FREE char *list = must_resize(NULL, XATTR_LIST_MAX, 1);
    AUTO_FREE char *value = must_resize(NULL, XATTR_SIZE_MAX, 1);
    AUTO_FREE const char **names = NULL;
    AUTO_BUFFER struct buffer text = {0};
    ssize_t length = listxattr(handle, list, XATTR_LIST_MAX);
    size_t count = 0;
    int result = 0;

    FOR_EACH_STRING_IN(name, list, length > 0 ? length : 0) {
        names = array_grow(names, count, sizeof *names);
        names[count++] = name;
    }
    if (count)
        qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        ssize_t size = getxattr(handle, names[i], value, XATTR_SIZE_MAX);

        if (size < 0 && errno == EACCES)
            result = -EACCES;
        if (size < 0 || text_equal(names[i], label))
            continue;
        add_hex(&text, names[i], strlen(names[i]), '=');
        add_hex(&text, value, (size_t)size, ',');
    }
    free(*out);
    *out = text.length && !text.overflowed ? buffer_take(&text) : NULL;
    return result;
}

/* Most files have none. Before Linux 6.13, asking takes the longer way through /proc. */
static bool has_xattrs(int folder, const char *name)
{
    char path[sizeof(struct handle) + NAME_MAX + 1];
    long length = syscall(NR_listxattrat, folder, name, AT_SYMLINK_NOFOLLOW, NULL, 0);

    if (length >= 0)
        return length > 0;
    snprintf(path, sizeof path, "%s/%s", handle_of(folder).path, name);
    return llistxattr(path, NULL, 0) > 0;
}

static void add_xattrs(int folder, const char *name, struct state *state)
{
    if (!has_xattrs(folder, name))
        return;

    AUTO_CLOSE int fd = open_resolving(folder, name, O_PATH | O_NOFOLLOW, 0, 0);
    struct handle handle = handle_of(fd);
    mode_t mode = state->mode & ALLPERMS;

    if (fd >= 0 && read_xattrs(handle.path, &state->xattrs) < 0 &&
        chmod(handle.path, mode | S_IRUSR) == 0) {
        /* The access ACL holds the mode, so it is the one thing not to take from this reading. */
        AUTO_FREE char *widened = NULL;

        read_xattrs(handle.path, &widened);
        chmod(handle.path, mode);

        const char *users = widened ? strstr(widened, ",757365722e") : NULL; /* ",user." */
        char *all = !state->xattrs ? take_pointer(&widened)
                                   : must_format("%s%s", state->xattrs, users ? users + 1 : "");
        free(state->xattrs);
        state->xattrs = all;
    }
}

static int64_t microseconds(struct statx_timestamp time)
{
    return state_time_us(time.tv_sec, time.tv_nsec);
}

int state_read(int folder, const char *name, struct state *out)
{
    struct statx found;
    char target[PATH_MAX];

    state_free(out);
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS | STATX_BTIME,
              &found) < 0)
        return negative_errno();

    ssize_t length = S_ISLNK(found.stx_mode) ? readlinkat(folder, name, target, sizeof target) : 0;
    if (length < 0)
        return negative_errno();
    *out = (struct state){
        .mode = found.stx_mode,
        .uid = found.stx_uid,
        .gid = found.stx_gid,
        .size = S_ISREG(found.stx_mode) ? (int64_t)found.stx_size : 0,
        .device = (int64_t)makedev(found.stx_rdev_major, found.stx_rdev_minor),
        .links = found.stx_nlink,
        .atime = found.stx_atime.tv_sec,
        .atime_ns = found.stx_atime.tv_nsec,
        .mtime = found.stx_mtime.tv_sec,
        .mtime_ns = found.stx_mtime.tv_nsec,
        .inode = state_inode(found.stx_ino),
        .born_us = found.stx_mask & STATX_BTIME ? microseconds(found.stx_btime) : 0,
        .ctime_us = microseconds(found.stx_ctime),
        .target = length ? must_copy_bytes(target, (size_t)length) : NULL,
    };
    add_xattrs(folder, name, out);
    return 0;
}

int state_read_path(const char *path, struct state *out)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, path, S_IXUSR);

    state_free(out);
    return result < 0 ? result : state_read(reach.fd, path_base_name(path), out);
}

struct state state_copy(const struct state *state)
{
    struct state copy = *state;

    copy.target = state->target ? must_copy(state->target) : NULL;
    copy.xattrs = state->xattrs ? must_copy(state->xattrs) : NULL;
    return copy;
}

void state_free(struct state *state)
{
    free(state->target);
    free(state->xattrs);
    *state = (struct state){0};
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

bool state_same_xattrs(const struct state *a, const struct state *b)
{
    return same_text(a->xattrs, b->xattrs);
}

bool state_same_access(const struct state *a, const struct state *b)
{
    return a->mode == b->mode && a->uid == b->uid && a->gid == b->gid && state_same_xattrs(a, b);
}

bool state_same_shape(const struct state *a, const struct state *b)
{
    return state_same_type(a, b) && a->size == b->size && a->device == b->device &&
           same_text(a->target, b->target);
}

bool state_same(const struct state *a, const struct state *b)
{
    return state_same_access(a, b) && state_same_shape(a, b) && state_same_time(a, b);
}
