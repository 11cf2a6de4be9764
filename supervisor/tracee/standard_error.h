/* Writes to the standard error of a process of the run. */
#pragma once

#include "base/buffer.h"
#include "supervisor/tracee/trace.h"

/*
 * Never waits. The process must still have that label. Returns -EEXIST, having written nothing, if
 * its standard error is sysgate's own; -EREMOTE if the process would have to lend it; or another
 * negative errno if that takes no text now.
 */
int standard_error_write(pid_t pid, const struct label *label, const struct buffer *text);
/* The same by a loan, from a thread that is stopped at STOP_RESTARTING. */
int standard_error_write_lent(struct trace *trace, const struct buffer *text);
