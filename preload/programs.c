/*
 * Hooks on functions that resolve a path inside the C library, out of the other hooks' sight, so
 * that a program can be found and started among a project's own files in a package cache.
 */
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "preload/caches.h"
#include "preload/libc.h"
#include "preload/machine.h"
#include "preload/protocol.h"
#include "preload/text.h"

#pragma weak canonicalize_file_name
#pragma weak posix_spawn_file_actions_addfchdir_np

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */

enum {
    MOST_VARIABLES = 2048
};

static bool has_slash(const char *path)
{
    while (*path && *path != '/')
        path++;
    return *path;
}

/* ENOENT is the supervisor's answer where it has no ptrace, and EPERM where another has. */
static bool may_find_elsewhere(int error, const char *path)
{
    return (error == ENOENT || error == EPERM) && caches_may_hold(AT_FDCWD, path, true);
}

__attribute__((noinline)) static void exec_chosen(const char *path, char *const argv[],
                                                  char *const envp[])
{
    char chosen[PATH_MAX];

    if (caches_choose(AT_FDCWD, path, true, chosen) &&
        kernel(SYS_faccessat, AT_FDCWD, (long)chosen, F_OK) == 0)
        with_errno(kernel(SYS_execve, (long)chosen, (long)argv, (long)envp));
}

static _Atomic(__typeof__(execve) *) next_execve;

__attribute__((constructor)) static void find_functions(void)
{
    next_execve = (__typeof__(execve) *)libc_find("execve");
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    if (next_execve)
        next_execve(path, argv, envp);
    else
        with_errno(kernel(SYS_execve, (long)path, (long)argv, (long)envp));
    if (may_find_elsewhere(errno, path))
        exec_chosen(path, argv, envp);
    return -1;
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, __environ);
}

/* env(1), and so every "#!/usr/bin/env" script, searches PATH this way. */
__attribute__((noinline)) static void search_caches(const char *name, char *const argv[])
{
    char path[PATH_MAX];

    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        volatile char *end = path;

        for (; *at && *at != ':'; at++)
            if (end < path + PATH_MAX - 2)
                *end++ = *at;
        *end++ = '/';
        for (const char *letter = name; *letter && end < path + PATH_MAX - 1;)
            *end++ = *letter++;
        *end = '\0';
        if (caches_may_hold(AT_FDCWD, path, false))
            exec_chosen(path, argv, __environ);
    }
}

EXPORTED int execvp(const char *name, char *const argv[])
{
    execvpe(name, argv, __environ);
    if (!has_slash(name) && (errno == ENOENT || errno == EPERM))
        search_caches(name, argv);
    else if (may_find_elsewhere(errno, name))
        exec_chosen(name, argv, __environ);
    return -1;
}

/* Before glibc 2.34 there may be no dlsym(), and then only this other way in. */
static char *resolve(const char *path, char *out)
{
    static _Atomic(__typeof__(realpath) *) known;

    if (canonicalize_file_name && !out)
        return canonicalize_file_name(path);

    __typeof__(realpath) *next = known;
    if (!next)
        known = next = (__typeof__(next))libc_find("realpath");
    if (next)
        return next(path, out);
    if (!canonicalize_file_name) {
        with_errno(-ENOSYS);
        return NULL;
    }

    char *found = canonicalize_file_name(path);
    for (size_t i = 0; found && (i == 0 || found[i - 1]) && i < PATH_MAX; i++)
        ((volatile char *)out)[i] = found[i];
    if (!found)
        return NULL;
    free(found);
    return out;
}

__attribute__((noinline)) static char *resolve_chosen(const char *path, char *out)
{
    char chosen[PATH_MAX];
    char *found = resolve(caches_choose(AT_FDCWD, path, true, chosen) ? chosen : path, out);

    if (found)
        caches_unmirror(found);
    return found;
}

/* The C library reads this path itself, so a bad pointer is a crash either way. */
EXPORTED char *realpath(const char *path, char *out)
{
    return caches_may_hold(AT_FDCWD, path, false) ? resolve_chosen(path, out) : resolve(path, out);
}

EXPORTED char *__realpath_chk(const char *path, char *out, size_t room)
{
    if (room < PATH_MAX)
        abort();
    return realpath(path, out);
}

/* glibc's checked form leads to its own function with no look-up. */
__attribute__((weak)) char *__getcwd_chk(char *out, size_t size, size_t room);

EXPORTED char *getcwd(char *out, size_t size)
{
    char *found = libc_is_glibc() ? __getcwd_chk(out, size, size)
                                  : ((__typeof__(getcwd) *)libc_find("getcwd"))(out, size);

    if (found)
        caches_unmirror(found);
    return found;
}

/* Returns how many variables there are, or -1 if there is no room for another or no need of it. */
static int count_unless_preloaded(char *const envp[])
{
    int count = 0;

    for (; envp && envp[count]; count++)
        if (count == MOST_VARIABLES || after(envp[count], "LD_PRELOAD="))
            return -1;
    return count;
}

/* With no dlsym(), posix_spawnp() has to stand in, and must be kept from searching. */
static const char *in_this_folder(const char *name, char out[static NAME_MAX + sizeof "./."])
{
    volatile char *end = out;

    *end++ = '.';
    *end++ = '/';
    for (size_t i = 0; name[i] && i <= NAME_MAX; i++)
        *end++ = name[i];
    *end = '\0';
    return out;
}

/* Bazel starts its server from its cache with no LD_PRELOAD, and that would miss its own files. */
EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const argv[],
                         char *const envp[])
{
    static _Atomic(__typeof__(posix_spawn) *) known;
    __typeof__(posix_spawn) *next = known;
    int count =
        *path == '/' && caches_may_hold(AT_FDCWD, path, false) ? count_unless_preloaded(envp) : -1;
    char *volatile longer[count + 2];
    char here[NAME_MAX + sizeof "./."];

    if (!next)
        known = next = (__typeof__(next))libc_find("posix_spawn") ?: posix_spawnp;
    for (int i = 0; i < count; i++)
        longer[i] = envp[i];
    if (count >= 0) {
        longer[count] = (char *)"LD_PRELOAD=" PRELOAD_PATH;
        longer[count + 1] = NULL;
    }
    if (next == posix_spawnp && !has_slash(path))
        path = in_this_folder(path, here);
    return next(pid, path, actions, attributes, argv, count < 0 ? envp : (char *const *)longer);
}

/* cargo starts each compiler in its package's folder this way. */
EXPORTED int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                  const char *path)
{
    __typeof__(posix_spawn_file_actions_addchdir_np) *next =
        (__typeof__(next))libc_find("posix_spawn_file_actions_addchdir_np");
    char chosen[PATH_MAX];

    if (caches_may_hold(AT_FDCWD, path, false) &&
        kernel(SYS_faccessat, AT_FDCWD, (long)path, F_OK) == -ENOENT &&
        caches_choose(AT_FDCWD, path, true, chosen))
        path = chosen;
    if (next)
        return next(actions, path);

    /* With no dlsym() the descriptor has to be left open. */
    int folder = libc_open(path, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
    return folder < 0 ? errno : posix_spawn_file_actions_addfchdir_np(actions, folder);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */
