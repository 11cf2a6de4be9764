/*
 * Which process a call of sysgate-sh serves. That is its parent, but for a wrapper that was started
 * for this one command and ends with it. In doubt a process is an agent, so that less is shared.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* 0 if there is none: the call is an orphan, or the first process of a container. */
pid_t agent_process_find(void);
/* The parent, or 0 if the call was started so as to outlive that: by nohup, "&" or a bare fork. */
pid_t agent_process_waiter(pid_t agent);
/* Adds what can be read of the file of that name in /proc/PID. */
void agent_process_read(pid_t pid, const char *name, struct buffer *out);
