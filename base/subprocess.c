/* Starts and ends child processes. */
#include "base/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

static int place_descriptors(const struct subprocess *how)
{
    int count = how->descriptor_count, from[SUBPROCESS_MOST_DESCRIPTORS];

    /* One that lies in another's place is moved out of the way first. */
    for (int fd = 0; fd < count; fd++) {
        from[fd] = how->descriptors[fd];
        if (from[fd] != fd && from[fd] < count && (from[fd] = fcntl(from[fd], F_DUPFD, count)) < 0)
            return negative_errno();
    }
    for (int fd = 0; fd < count; fd++) {
        if (from[fd] == fd)
            fcntl(fd, F_SETFD, 0); /* if it is closed here, it is closed there too */
        else if (dup2(from[fd], fd) < 0)
            return negative_errno();
    }
    closefrom(count);
    return 0;
}

static void reset_signals(const sigset_t *inherited_mask)
{
    struct sigaction action;
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        if (!inherited_mask ||
            (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, inherited_mask ?: &none, NULL);
}

/* This may run in the parent's memory, so it makes system calls and nothing else. */
static int set_up(const struct subprocess *how, pid_t parent)
{
    if ((how->separation == OWN_GROUP && setpgid(0, 0) < 0) ||
        (how->separation == OWN_SESSION && setsid() < 0) ||
        (how->orphan_signal && prctl(PR_SET_PDEATHSIG, how->orphan_signal) < 0))
        return negative_errno();
    if (getppid() != parent)
        return -ESRCH;

    int result = place_descriptors(how);
    if (result == 0)
        reset_signals(how->inherited_mask);
    return result;
}

/* No handler of the parent's may run in the child. */
static sigset_t block_signals(void)
{
    sigset_t all, before;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    return before;
}

/*
 * A fork would copy the page tables of all the supervisor's threads and make each page fault again,
 * and posix_spawn() cannot ask for an orphan's signal.
 */
pid_t subprocess_start(const struct subprocess *how, const char *program, char *const *argv,
                       char *const *environment)
{
    const sigset_t before = block_signals();
    const pid_t parent = getpid();
    volatile int failure = 0;

    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();
    if (pid == 0) {
        failure = set_up(how, parent) ?: or_errno(execve(program, argv, environment));
        _exit(EXIT_OWN_FAILURE);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (pid < 0)
        failure = negative_errno();
    else if (failure)
        waitpid(pid, NULL, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failure ? failure : pid;
}

pid_t subprocess_fork(const struct subprocess *how)
{
    const sigset_t before = block_signals();
    const pid_t parent = getpid(), pid = or_errno(fork());

    if (pid != 0)
        sigprocmask(SIG_SETMASK, &before, NULL);
    else if (set_up(how, parent) < 0)
        _exit(EXIT_OWN_FAILURE);
    return pid;
}

/* One that has been reaped may have left its id to a stranger. */
int subprocess_stop(pid_t pid, int signal_number)
{
    int status = 0;

    if (pid > 0 && waitpid(pid, &status, WNOHANG) == 0 && kill(pid, signal_number) == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

int subprocess_pipe(int *ours, int *theirs, bool we_write)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    return or_errno(fcntl(*ours, F_SETFL, O_NONBLOCK));
}

int subprocess_exit_code(int status)
{
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
