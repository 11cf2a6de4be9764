/* The process that starts the decider and ends it. */
#include "supervisor/prompt/decider_reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/tracee/tree.h"

#define STOP_SIGNAL SIGTERM

enum {
    GRACE_MS = 500
};

static bool bind_to_parent(pid_t parent, int signal_number)
{
    return prctl(PR_SET_PDEATHSIG, signal_number) == 0 && getppid() == parent;
}

static _Noreturn void become_decider(const char *command, pid_t reaper, const sigset_t *mask)
{
    if (bind_to_parent(reaper, SIGKILL)) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execl("/bin/sh", "sh", "-c", command, NULL);
        say("cannot start /bin/sh for the decider: %s", strerror(errno));
    }
    _exit(EXIT_NOT_FOUND);
}

static bool has_children(void)
{
    pid_t reaped;

    do
        reaped = waitpid(-1, NULL, WNOHANG);
    while (reaped > 0);
    return reaped == 0;
}

/* Returns when no child is left, or when they have had their time since the signal to stop. */
static void wait_for_children(void)
{
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, STOP_SIGNAL);
    while (has_children() && sigwaitinfo(&wanted, NULL) != STOP_SIGNAL)
        continue;

    int64_t deadline = clock_milliseconds() + GRACE_MS;
    for (int64_t left = GRACE_MS; left > 0 && has_children();) {
        sigtimedwait(&wanted, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000});
        left = deadline - clock_milliseconds();
    }
}

/* A session of its own keeps the terminal's signals away, and outlives a kill of the whole job. */
static _Noreturn void reap(const char *command, pid_t supervisor, const sigset_t *mask)
{
    pid_t self = getpid();

    signal(SIGCHLD, SIG_DFL);
    if (setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        !bind_to_parent(supervisor, STOP_SIGNAL))
        _exit(EXIT_OWN_FAILURE);
    closefrom(STDERR_FILENO + 1);
    if (fork() == 0)
        become_decider(command, self, mask);

    prctl(PR_SET_NAME, "sysgate-reaper");
    closefrom(STDIN_FILENO);
    wait_for_children();
    tree_end_descendants();
    _exit(0);
}

pid_t reaper_start(const char *command, int input, int output)
{
    pid_t supervisor = getpid();
    sigset_t all, mask;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);

    pid_t reaper = or_errno(fork());
    if (reaper == 0) {
        if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0)
            _exit(EXIT_OWN_FAILURE);
        reap(command, supervisor, &mask);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return reaper;
}

/* Only a child that has not been reaped is signalled, since its id cannot be a stranger's. */
void reaper_stop(pid_t reaper)
{
    if (waitpid(reaper, NULL, WNOHANG) == 0 && kill(reaper, STOP_SIGNAL) == 0)
        TEMP_FAILURE_RETRY(waitpid(reaper, NULL, 0));
}
