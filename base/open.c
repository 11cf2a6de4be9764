/* Opening by path and by descriptor. */
#include "base/open.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/memory.h"

int open_resolving(int directory, const char *path, int64_t flags, mode_t mode, unsigned resolve)
{
    struct open_how how = {
        .flags = (uint64_t)(flags | O_CLOEXEC), .mode = mode, .resolve = resolve};

    return or_errno((int)syscall(SYS_openat2, directory, path, &how, sizeof how));
}

int open_deep_folder(const char *path)
{
    AUTO_CLOSE int fd = -1;

    while (*path) {
        const char *end =
            strnlen(path, PATH_MAX) < PATH_MAX ? strchr(path, '\0') : memrchr(path, '/', PATH_MAX);
        if (!end || end == path)
            return -ENAMETOOLONG;

        AUTO_FREE char *piece = must_copy_bytes(path, (size_t)(end - path));
        AUTO_CLOSE int above = take_descriptor(&fd);
        fd = open_resolving(above, piece, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
        if (fd < 0)
            break;
        path = *end ? end + 1 : end;
    }
    return take_descriptor(&fd);
}

struct handle handle_of(int fd)
{
    struct handle handle;

    snprintf(handle.path, sizeof handle.path, "/proc/self/fd/%d", fd);
    return handle;
}
