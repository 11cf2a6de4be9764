/*
 * Notices for a process that is under a section. They go to its own standard error, which is what
 * the program above it shows to its model, and stay off the screen that this program may be
 * drawing.
 */
#pragma once

#include "supervisor/tracee/trace.h"

enum told {
    TOLD_NOT_APART, /* it is under nothing, or has sysgate's standard error: say() will reach it */
    TOLD,           /* now, before or at its next call; or it has had as many as one process gets */
    TOLD_IN_VAIN,   /* it has gone, or its standard error takes no text */
};

enum told tell_process(pid_t pid, const struct label *label, const char *notice);

/*
 * Where pidfd_getfd is refused, a socket or a file's offset can be had only by a loan, so a notice
 * for one is kept until a call of the process is about to return.
 */
bool tell_is_due(const struct thread *thread);
/* Gives those notices to a caller that is stopped at STOP_RESTARTING. */
void tell_stopped_caller(struct trace *trace);
