/*
 * Job control on the command's own pty. The keeper leads the pty's session, and the command is its
 * job. The job is in the foreground there only while sysgate is on the real terminal, so that the
 * kernel stops it for touching the terminal just when it would have without the pty.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "supervisor/run/command.h"

/* For the keeper: starts the session, and puts the pty wherever the real terminal was inherited. */
int job_control_open(const struct launch *launch);
/* For the command's process: joins sysgate's own job, or with a pty becomes the session's. */
int job_control_join(const struct launch *launch);
/* For the keeper: gives the pty to the job, or takes it away. */
void job_control_move(int terminal, pid_t command, bool foreground);
/* Whether the job is in the background, or was when a stop that is heard of now began. */
bool job_control_has_barred(int terminal);
