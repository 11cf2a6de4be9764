/* What a process can do after helper_confine(), tried on the real kernel. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "helpers/process.h"

enum {
    NOT_CONFINED = 255
};

struct attempt {
    const char *name;
    long number;
    long arguments[6];
};

/* The errno of the call in a new process, or 0. A program that it starts exits with 0 too. */
static int outcome(const struct attempt *attempt, bool confined)
{
    const long *word = attempt->arguments;
    pid_t child = fork();
    int status;

    if (child == 0) {
        if (confined && helper_confine() < 0)
            syscall(SYS_exit_group, NOT_CONFINED);

        long result =
            syscall(attempt->number, word[0], word[1], word[2], word[3], word[4], word[5]);
        syscall(SYS_exit_group, result < 0 ? errno : 0);
    }
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFEXITED(status), "%s", attempt->name);
    return WEXITSTATUS(status);
}

static void expect_only_confinement_refuses(const struct attempt *attempts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cr_expect_eq(outcome(&attempts[i], true), EPERM, "%s, confined", attempts[i].name);
        cr_expect_eq(outcome(&attempts[i], false), 0, "%s, free", attempts[i].name);
    }
}

#define ATTEMPT(call, ...) \
    {                      \
#call, SYS_##call, \
        {                  \
            __VA_ARGS__    \
        }                  \
    }

Test(helper_confinement, it_can_open_make_and_see_no_file)
{
    char folder[] = "/tmp/sysgate-confinement.XXXXXX";
    struct open_how how = {.flags = O_RDONLY};
    struct stat status;

    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    const struct attempt attempts[] = {
        ATTEMPT(openat, AT_FDCWD, (long)"file", O_WRONLY | O_CREAT, 0600),
        ATTEMPT(openat, AT_FDCWD, (long)"file", O_RDONLY),
        ATTEMPT(openat, AT_FDCWD, (long)".", O_PATH),
        ATTEMPT(openat2, AT_FDCWD, (long)"file", (long)&how, sizeof how),
#ifdef SYS_open
        ATTEMPT(open, (long)"file", O_RDONLY),
        ATTEMPT(creat, (long)"file", 0600),
#endif
        ATTEMPT(newfstatat, AT_FDCWD, (long)"file", (long)&status),
        ATTEMPT(memfd_create, (long)"memory"),
        ATTEMPT(mkdirat, AT_FDCWD, (long)"inner", 0700),
        ATTEMPT(unlinkat, AT_FDCWD, (long)"inner", AT_REMOVEDIR),
        ATTEMPT(unlinkat, AT_FDCWD, (long)"file"),
    };

    expect_only_confinement_refuses(attempts, COUNT_OF(attempts));
    cr_expect_eq(rmdir(folder), 0);
}

Test(helper_confinement, it_can_make_no_socket)
{
    int pair[2];
    const struct attempt attempts[] = {
        ATTEMPT(socket, AF_INET, SOCK_STREAM),
        ATTEMPT(socket, AF_INET, SOCK_DGRAM),
        ATTEMPT(socket, AF_UNIX, SOCK_STREAM),
        ATTEMPT(socketpair, AF_UNIX, SOCK_DGRAM, 0, (long)pair),
    };

    expect_only_confinement_refuses(attempts, COUNT_OF(attempts));
}

Test(helper_confinement, it_can_start_no_program_and_reach_no_process)
{
    char *words[] = {"true", NULL};
    const struct attempt attempts[] = {
        ATTEMPT(execve, (long)"/bin/true", (long)words, (long)(words + 1)),
        ATTEMPT(execveat, AT_FDCWD, (long)"/bin/true", (long)words, (long)(words + 1)),
        ATTEMPT(clone, SIGCHLD),
        ATTEMPT(kill, getpid(), 0),
        ATTEMPT(pidfd_open, getpid()),
    };

    expect_only_confinement_refuses(attempts, COUNT_OF(attempts));
}
