/* The command's process, from fork to exec. */
#pragma once

#include <linux/filter.h>
#include <signal.h>
#include <stdbool.h>

#include "supervisor/run/user.h"

/* The descriptors that the command will inherit. */
struct inheritance {
    int *fds;
    size_t count;
};

/* Everything is prepared before the fork, so that the child only has to put it on. */
struct launch {
    char **argv;
    char **environment;
    const struct login *user; /* or NULL */
    struct sock_fprog filter;
    int landlock; /* or -1 */
    int wire;
    int crash_guard; /* for the keeper; see undo/crash.h */
    const struct inheritance *inheritance;
    int terminal;          /* the command's own pty, or -1 */
    bool foreground;       /* whether it starts with the use of that */
    pid_t group;           /* sysgate's own, which the command joins if it has no pty */
    bool keeps_background; /* see background.h */
    bool reverts;          /* a failure is undone at once, so nothing may be left of it */
    sigset_t mask;
    struct sigaction on_child; /* as sysgate was started */
};

/* Confines the calling process and runs the command. If it cannot confine it, nothing runs. */
_Noreturn void command_start(const struct launch *launch);
