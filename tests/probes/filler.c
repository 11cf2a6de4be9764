/*
 * Another program that fills a disk at a chosen moment of a command.
 *
 *     filler FILE MOMENT COMMAND...
 *
 * A moment is a call by which the command measures, takes or frees room. If the command had begun
 * to change files by then, FILE also takes the next two lots of room that it frees. Exits as the
 * command did, or with 99 if that ended before the moment.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FILLS_AGAIN = 2,
    EXIT_TOO_LATE = 99,
};

static bool fill(int fd)
{
    struct statvfs disk;
    struct stat status;

    return fstatvfs(fd, &disk) == 0 && disk.f_bavail && fstat(fd, &status) == 0 &&
           fallocate(fd, 0, status.st_size, (off_t)(disk.f_bavail * disk.f_frsize)) == 0;
}

static bool changes_files(long call)
{
    return call == SYS_unlinkat || call == SYS_linkat || call == SYS_sendfile ||
           call == SYS_renameat || call == SYS_renameat2;
}

static bool is_moment(long call)
{
    return changes_files(call) || call == SYS_fstatfs || call == SYS_fallocate ||
           call == SYS_ftruncate;
}

/* The number of the call that the command is about to make, or -1. */
static long call_of(pid_t command)
{
    struct __ptrace_syscall_info info = {0};

    ptrace(PTRACE_GET_SYSCALL_INFO, command, sizeof info, &info);
    return info.op == PTRACE_SYSCALL_INFO_ENTRY ? (long)info.entry.nr : -1;
}

int main(int argc, char **argv)
{
    int fd = argc > 3 ? open(argv[1], O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1, status = 0;
    long to_wait = argc > 3 ? strtol(argv[2], NULL, 10) : 0, fills = 0;
    pid_t command = fd < 0 ? -1 : fork();
    bool has_begun = false;

    if (command == 0 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
        execvp(argv[3], argv + 3);
    if (command <= 0 || waitpid(command, &status, 0) < 0)
        return 127;
    ptrace(PTRACE_SETOPTIONS, command, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    while (ptrace(PTRACE_SYSCALL, command, 0, 0) == 0 && waitpid(command, &status, 0) > 0 &&
           WIFSTOPPED(status)) {
        long call = call_of(command);

        if (!is_moment(call))
            continue;
        if (--to_wait == 0)
            fills = 1 + (has_begun ? FILLS_AGAIN : 0);
        fills -= fills && fill(fd);
        has_begun |= changes_files(call);
    }
    return !WIFEXITED(status) ? 127 : to_wait > 0 ? EXIT_TOO_LATE : WEXITSTATUS(status);
}
