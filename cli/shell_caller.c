/* The process that an agent waits for. */
#include "cli/shell_caller.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/cleanup.h"

/* Has the signal take its default effect on this process. */
static void undergo(int signal_number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal_number);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void follow(pid_t supervisor)
{
    int status;

    if (waitpid(supervisor, &status, WNOHANG | WUNTRACED) != supervisor)
        return;
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    undergo(WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
    if (!WIFSTOPPED(status))
        _exit(EXIT_SIGNAL_BASE + WTERMSIG(status));
    /* The kernel does not stop a job that no shell could continue. */
    kill(supervisor, SIGCONT);
}

/* What a terminal sends goes to the whole job, but for a hang-up, which its leader alone gets. */
static void take_signal(int signals, pid_t supervisor)
{
    struct signalfd_siginfo info;

    if (read(signals, &info, sizeof info) != sizeof info)
        return;

    bool hung_up = info.ssi_signo == SIGHUP && getsid(0) == getpid();
    if (info.ssi_signo == SIGCHLD)
        follow(supervisor);
    else if ((pid_t)info.ssi_pid != supervisor && (info.ssi_code != SI_KERNEL || hung_up))
        kill(supervisor, (int)info.ssi_signo);
}

static _Noreturn void stand_in(pid_t supervisor, int early, const sigset_t *all)
{
    /* The caller's pipes must close when the command closes them. */
    dup2(early, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    prctl(PR_SET_DUMPABLE, 0);
    /* The run can end while this process is stopped, and the pipe then wakes it. */
    fcntl(STDIN_FILENO, F_SETOWN, getpid());
    fcntl(STDIN_FILENO, F_SETSIG, SIGCONT);
    fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);

    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signalfd(-1, all, 0), POLLIN, 0}};
    while (sources[1].fd >= 0) {
        unsigned char status;

        if (poll(sources, COUNT_OF(sources), -1) <= 0)
            continue;
        if (sources[0].revents && read(STDIN_FILENO, &status, 1) == 1)
            _exit(status);
        if (sources[0].revents)
            sources[0].fd = -1;
        if (sources[1].revents)
            take_signal(sources[1].fd, supervisor);
    }
    _exit(EXIT_OWN_FAILURE);
}

int shell_caller_fork(struct error *error)
{
    struct sigaction on_child;
    sigset_t all, mask;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, negative_errno(), "cannot make a pipe");

    AUTO_CLOSE int reading = ends[0], low = ends[1];
    /* A standard stream that is closed must stay so. */
    AUTO_CLOSE int writing = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    pid_t supervisor = writing < 0 ? negative_errno() : or_errno(fork());
    if (supervisor > 0)
        stand_in(supervisor, reading, &all);
    sigaction(SIGCHLD, &on_child, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return supervisor < 0 ? error_system(error, supervisor, "cannot start the supervisor")
                          : take_descriptor(&writing);
}
