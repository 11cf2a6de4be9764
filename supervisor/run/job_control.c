/* Keeps the command's job in the foreground of its pty just while sysgate is on the real one. */
#include "supervisor/run/job_control.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/prompt/terminal.h"

enum {
    NEWS_MILLISECONDS = 1000 /* that word of a stop may take to reach the keeper */
};

static int64_t given_at; /* when the job got the pty, if it has it */

int job_control_open(const struct launch *launch)
{
    const struct inheritance *inheritance = launch->inheritance;

    if (setsid() < 0 || ioctl(launch->terminal, TIOCSCTTY, 0) < 0)
        return negative_errno();
    for (size_t i = 0; i < inheritance->count; i++) {
        int fd = inheritance->fds[i];

        if (terminal_is_outer(fd) && dup2(launch->terminal, fd) < 0)
            return negative_errno();
    }
    return 0;
}

int job_control_join(const struct launch *launch)
{
    if (launch->terminal < 0)
        return or_errno(setpgid(0, launch->group));
    if (setpgid(0, 0) < 0)
        return negative_errno();
    return launch->foreground ? or_errno(tcsetpgrp(launch->terminal, getpid())) : 0;
}

static bool is_held(int terminal)
{
    return terminal >= 0 && tcgetpgrp(terminal) == getpid();
}

bool job_control_has_barred(int terminal)
{
    return is_held(terminal) || (given_at && clock_milliseconds() - given_at < NEWS_MILLISECONDS);
}

void job_control_move(int terminal, pid_t command, bool foreground)
{
    /* If the command is a shell, one of its own jobs may have had the terminal. */
    static pid_t last_holder;

    if (foreground != is_held(terminal))
        return;
    given_at = foreground ? clock_milliseconds() : 0;
    if (!foreground) {
        last_holder = tcgetpgrp(terminal);
        tcsetpgrp(terminal, getpid());
    } else if (last_holder <= 0 || tcsetpgrp(terminal, last_holder) < 0) {
        tcsetpgrp(terminal, getpgid(command));
    }
}
