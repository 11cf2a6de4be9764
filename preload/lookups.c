/*
 * Hooks on the calls that look a path up without being trapped. Each is first made as it was meant,
 * which also proves that the path can be read, and is made again only for a path in a cache.
 */
#include "preload/lookups.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "preload/caches.h"
#include "preload/libc.h"
#include "preload/machine.h"

/* The same function under another name, whatever the C library's headers say of its type. */
#define ALSO(name, original)                                        \
    extern __typeof__(original) EXPORTED also_##name __asm__(#name) \
        __attribute__((alias(#original), nothrow, leaf))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */

enum {
    MOST_ERROR = 4095
};

typedef long (*raw_function)(long, long, long, long, long, long, long);

static _Atomic(raw_function) next_syscall;
static _Atomic(__typeof__(fstatat) *) next_fstatat;
static _Atomic(__typeof__(statx) *) next_statx;

__attribute__((constructor)) static void find_functions(void)
{
    if (!libc_hides_others())
        return;
    next_syscall = (raw_function)libc_find("syscall");
    next_fstatat = (__typeof__(fstatat) *)libc_find("fstatat");
    next_statx = (__typeof__(statx) *)libc_find("statx");
}

/* A call whose first two arguments are a directory and a path. It gives a negative errno. */
struct lookup {
    long (*perform)(const struct system_call *call);
    struct system_call call;
    bool follows;
};

static long error_of(long result)
{
    return result < 0 ? -errno : result;
}

static long by_stat(const struct system_call *call)
{
    const long *words = call->arguments;

    if (call->number == SYS_newfstatat && next_fstatat)
        return error_of(next_fstatat((int)words[0], (const char *)words[1], (struct stat *)words[2],
                                     (int)words[3]));
    return make_call(call);
}

/* Rules on system calls go by name, so each hook makes the call that the C library would. */
static long by_older_call(const struct system_call *call)
{
#ifdef SYS_stat
    const long *words = call->arguments;

    if (call->number == SYS_readlinkat)
        return kernel(SYS_readlink, words[1], words[2], words[3]);
    if (!next_fstatat)
        return kernel(words[3] ? SYS_lstat : SYS_stat, words[1], words[2]);
#endif
    return by_stat(call);
}

static long by_statfs(const struct system_call *call)
{
    return kernel(SYS_statfs, call->arguments[1], call->arguments[2]);
}

static long by_chdir(const struct system_call *call)
{
    return kernel(SYS_chdir, call->arguments[1]);
}

/* Apart, so that no other path pays for its stack. */
__attribute__((noinline)) static long repeat(struct lookup *lookup, long result)
{
    long *words = lookup->call.arguments;
    char chosen[PATH_MAX];

    if (!caches_choose((int)words[0], (const char *)words[1], lookup->follows, chosen))
        return result;
    words[1] = (long)chosen;
    result = lookup->perform(&lookup->call);
    words[1] = 0;
    return result;
}

/* Other errors can come before the kernel has read the path. */
static bool has_read_path(long result)
{
    return result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EACCES;
}

static long look_up(struct lookup *lookup)
{
    const long *words = lookup->call.arguments;
    long result = lookup->perform(&lookup->call);

    if (has_read_path(result) && caches_may_hold((int)words[0], (const char *)words[1], result < 0))
        result = repeat(lookup, result);
    return with_errno(result);
}

#define LOOK_UP(perform, follows, number, ...) \
    look_up(&(struct lookup){perform, {number, {__VA_ARGS__}}, follows})

static int stat_at(int directory, const char *path, struct stat *status, int flags)
{
    return (int)LOOK_UP(by_stat, !(flags & AT_SYMLINK_NOFOLLOW), SYS_newfstatat, directory,
                        (long)path, (long)status, flags);
}

EXPORTED int fstatat(int directory, const char *path, struct stat *status, int flags)
{
    return stat_at(directory, path, status, flags);
}

static int stat_path(bool is_older, const char *path, struct stat *status, int flags)
{
    return (int)LOOK_UP(is_older ? by_older_call : by_stat, !flags, SYS_newfstatat, AT_FDCWD,
                        (long)path, (long)status, flags);
}

EXPORTED int stat(const char *path, struct stat *status)
{
    return stat_path(!libc_is_glibc(), path, status, 0);
}

EXPORTED int lstat(const char *path, struct stat *status)
{
    return stat_path(!libc_is_glibc(), path, status, AT_SYMLINK_NOFOLLOW);
}

/* What programs call that were built for a glibc before 2.33. Every version means the same. */

EXPORTED int __fxstatat(int version, int directory, const char *path, struct stat *status,
                        int flags)
{
    (void)version;
    return stat_at(directory, path, status, flags);
}

EXPORTED int __xstat(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat_path(true, path, status, 0);
}

EXPORTED int __lxstat(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat_path(true, path, status, AT_SYMLINK_NOFOLLOW);
}

/* Where a call is missing, the C library knows another way. */
static long by_statx(const struct system_call *call)
{
    const long *words = call->arguments;
    long result = next_statx ? -ENOSYS : make_call(call);
    __typeof__(statx) *next = result != -ENOSYS ? NULL : next_statx ?: (__typeof__(next))libc_find("statx");

    return next ? error_of(next((int)words[0], (const char *)words[1], (int)words[2],
                                (unsigned)words[3], (struct statx *)words[4]))
                : result;
}

EXPORTED int statx(int directory, const char *path, int flags, unsigned mask, struct statx *status)
{
    return (int)LOOK_UP(by_statx, !(flags & AT_SYMLINK_NOFOLLOW), SYS_statx, directory, (long)path,
                        flags, mask, (long)status);
}

/* Node, and Rust on an old C library, make statx this way. */
EXPORTED long raw_call(long number, long a, long b, long c, long d, long e,
                       long f) __asm__("syscall");
long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_statx)
        return LOOK_UP(make_call, !(c & AT_SYMLINK_NOFOLLOW), number, a, b, c, d, e);
    if (next_syscall)
        return next_syscall(number, a, b, c, d, e, f);

    long result = kernel(number, a, b, c, d, e, f);
    return result < -MOST_ERROR ? result : with_errno(result);
}

EXPORTED int statfs(const char *path, struct statfs *status)
{
    return (int)LOOK_UP(by_statfs, true, 0, AT_FDCWD, (long)path, (long)status);
}

static long by_access(const struct system_call *call)
{
    return error_of(libc_access((const char *)call->arguments[1], F_OK));
}

int lookups_exists(const char *path)
{
    return (int)LOOK_UP(by_access, true, 0, AT_FDCWD, (long)path);
}

static long by_access_at(const struct system_call *call)
{
    const long *words = call->arguments;
    long result = kernel(words[3] || libc_is_glibc() ? SYS_faccessat2 : SYS_faccessat, words[0],
                         words[1], words[2], words[3]);
    __typeof__(faccessat) *next =
        result == -ENOSYS ? (__typeof__(next))libc_find("faccessat") : NULL;

    return next
               ? error_of(next((int)words[0], (const char *)words[1], (int)words[2], (int)words[3]))
               : result;
}

/* With any mode but F_OK the call is trapped. */
EXPORTED int faccessat(int directory, const char *path, int mode, int flags)
{
    struct lookup lookup = {
        by_access_at, {0, {directory, (long)path, mode, flags}}, !(flags & AT_SYMLINK_NOFOLLOW)};

    return (int)(mode == F_OK ? look_up(&lookup) : with_errno(by_access_at(&lookup.call)));
}

static long read_link(long (*perform)(const struct system_call *), int directory, const char *path,
                      char *out, size_t room)
{
    struct lookup lookup = {
        perform, {SYS_readlinkat, {directory, (long)path, (long)out, (long)room}}, false};
    long result = perform(&lookup.call);

    if ((has_read_path(result) || (result == -EINVAL && (int)room > 0)) &&
        caches_may_hold(directory, path, result == -ENOENT))
        result = repeat(&lookup, result);
    return with_errno(result);
}

EXPORTED ssize_t readlinkat(int directory, const char *path, char *out, size_t room)
{
    return read_link(make_call, directory, path, out, room);
}

EXPORTED ssize_t readlink(const char *path, char *out, size_t room)
{
    return read_link(by_older_call, AT_FDCWD, path, out, room);
}

/* The real folder will do where there is one, and getcwd() then tells the usual path. */
EXPORTED int chdir(const char *path)
{
    struct lookup lookup = {by_chdir, {0, {AT_FDCWD, (long)path}}, true};
    long result = by_chdir(&lookup.call);

    if (result == -ENOENT && caches_may_hold(AT_FDCWD, path, true))
        result = repeat(&lookup, result);
    caches_note_move();
    return (int)with_errno(result);
}

EXPORTED int fchdir(int directory)
{
    long result = kernel(SYS_fchdir, directory);

    caches_note_move();
    return (int)with_errno(result);
}

int lookups_open_path(int directory, const char *path, int flags)
{
    struct lookup lookup = {
        make_call, {SYS_openat, {directory, (long)path, flags}}, !(flags & O_NOFOLLOW)};

    int fd = libc_openat(directory, path, flags, 0);

    if (fd < 0 && errno == ENOENT && caches_may_hold(directory, path, true))
        return (int)with_errno(repeat(&lookup, -ENOENT));
    return fd;
}

ALSO(stat64, stat);
ALSO(lstat64, lstat);
ALSO(fstatat64, fstatat);
ALSO(__xstat64, __xstat);
ALSO(__lxstat64, __lxstat);
ALSO(__fxstatat64, __fxstatat);
ALSO(statfs64, statfs);

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */
