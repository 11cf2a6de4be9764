/* The process that starts the decider and ends it. */
#include "supervisor/prompt/decider_reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/subprocess.h"
#include "supervisor/tracee/tree.h"

#define STOP_SIGNAL SIGTERM

enum {
    GRACE_MS = 500
};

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

static _Noreturn void reap(const char *command, const sigset_t *mask)
{
    const struct subprocess how = {{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                   3,
                                   .orphan_signal = SIGKILL,
                                   .inherited_mask = mask};

    signal(SIGCHLD, SIG_DFL);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        _exit(EXIT_OWN_FAILURE);

    pid_t decider =
        subprocess_start(&how, "/bin/sh", (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    if (decider < 0)
        say("cannot start /bin/sh for the decider: %s", strerror(-decider));

    prctl(PR_SET_NAME, "sysgate-reaper");
    closefrom(STDIN_FILENO);
    wait_for_children();
    tree_end_descendants();
    _exit(0);
}

/* A session of its own keeps the terminal's signals away, and outlives a kill of the whole job. */
pid_t reaper_start(const char *command, int input, int output, int errors)
{
    sigset_t all, mask;
    const struct subprocess how = {{input, output, errors},
                                   3,
                                   OWN_SESSION,
                                   .orphan_signal = STOP_SIGNAL,
                                   .inherited_mask = &all};

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, NULL, &mask);

    pid_t reaper = subprocess_fork(&how);
    if (reaper == 0)
        reap(command, &mask);
    return reaper;
}

void reaper_stop(pid_t reaper)
{
    subprocess_stop(reaper, STOP_SIGNAL);
}
