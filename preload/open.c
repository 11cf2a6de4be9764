/*
 * Spares the supervisor two kinds of call: a look for a system file that is missing, which
 * compilers and interpreters make by the hundred, and under --fast a read that Landlock can judge.
 */
#include <stdarg.h>

#include "preload/caches.h"
#include "preload/fast.h"
#include "preload/libc.h"
#include "preload/lookups.h"
#include "preload/machine.h"
#include "preload/ring.h"
#include "preload/text.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */

/* Whether a file exists is not a trapped call. It also proves that the whole path can be read. */
static bool is_missing_system_file(const char *path)
{
    return is_readable(path, sizeof(uint64_t)) && starts_in_system(path) &&
           kernel(SYS_faccessat, AT_FDCWD, (long)path, F_OK) == -ENOENT && is_system_path(path) &&
           !caches_may_hold(AT_FDCWD, path, true);
}

/* False if the call has to be made as usual. */
static bool shortcut(int directory, const char *path, int flags, int *result)
{
    if (flags & O_PATH) {
        *result = lookups_open_path(directory, path, flags);
        return true;
    }
    if (flags & BEYOND_READING)
        return false;
    if (!fast_open(directory, path, flags, result)) {
        /* A dangling link is missing only to a call that follows it. */
        if (flags & O_NOFOLLOW || !is_missing_system_file(path))
            return false;
        *result = -ENOENT;
    }
    *result = (int)with_errno(*result);
    return true;
}

static mode_t mode_of(int flags, va_list arguments)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, flags);
    mode_t mode = mode_of(flags, arguments);
    va_end(arguments);
    return shortcut(AT_FDCWD, path, flags, &result) ? result : libc_open(path, flags, mode);
}

EXPORTED int openat(int directory, const char *path, int flags, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, flags);
    mode_t mode = mode_of(flags, arguments);
    va_end(arguments);
    return shortcut(directory, path, flags, &result) ? result
                                                     : libc_openat(directory, path, flags, mode);
}

/* What a fortified program calls when it gives no mode. */
EXPORTED int __open_2(const char *path, int flags)
{
    return open(path, flags, 0);
}

EXPORTED int __openat_2(int directory, const char *path, int flags)
{
    return openat(directory, path, flags, 0);
}

EXPORTED int access(const char *path, int mode)
{
    if (mode > 0 && mode <= (R_OK | W_OK | X_OK) && is_missing_system_file(path))
        return (int)with_errno(-ENOENT);
    return mode == F_OK ? lookups_exists(path) : libc_access(path, mode);
}

/* The flags of a mode that only reads and says nothing else; otherwise those of a write. */
static int flags_of(const char *mode)
{
    int flags = *mode++ == 'r' ? O_RDONLY : O_WRONLY;

    for (; flags != O_WRONLY && *mode; mode++)
        flags = *mode == 'e' ? O_CLOEXEC : *mode == 'b' ? flags : O_WRONLY;
    return flags;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    int fd;

    if (!shortcut(AT_FDCWD, path, flags_of(mode), &fd))
        return libc_fopen(path, mode);

    FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);
    if (!stream && fd >= 0)
        kernel(SYS_close, fd);
    return stream;
}

EXPORTED DIR *opendir(const char *path)
{
    int fd;

    return shortcut(AT_FDCWD, path, FOLDER_FLAGS, &fd) ? folder_from(fd) : libc_opendir(path);
}

ALIAS(open64, open);
ALIAS(openat64, openat);
ALIAS(__open64_2, __open_2);
ALIAS(__openat64_2, __openat_2);
ALIAS(fopen64, fopen);

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */
