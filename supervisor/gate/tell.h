/*
 * Notices for a process that is under a section. They go to its own standard error, which is what
 * the program above it shows to its model, and stay off the screen that this program may be
 * drawing.
 */
#pragma once

#include "supervisor/tracee/label.h"

enum told {
    TOLD_NOT_APART, /* it is under nothing, or has sysgate's standard error: say() will reach it */
    TOLD,           /* now or before; or it has had as many as one process gets */
    TOLD_IN_VAIN,   /* it has gone, or its standard error takes no text */
};

enum told tell_process(pid_t pid, const struct label *label, const char *notice);
