/* The seccomp listener: the run's one source of trapped calls. Results are negative errnos. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Takes the descriptor. Fails if the kernel is too old, or a request that is needed is refused. */
int listener_adopt(int fd, struct error *error);
/* Waits for a call; false once no process is left to make one. */
bool listener_receive(struct seccomp_notif *notification);
/* While this holds, the thread id of the notification still names the caller. */
bool listener_is_waiting(uint64_t id);

/* -ENOENT from any of these means that the caller has died or been interrupted. */
int listener_return(uint64_t id, long result);
int listener_continue(uint64_t id);
/*
 * Gives the caller a copy of `fd` and returns its number; with `and_return`, so does the call. That
 * is the lowest free one, unless `number` names another.
 */
int listener_inject(uint64_t id, int fd, int number, bool close_on_exec, bool and_return);
/* Whether a caller and its worker wake each other on the processor that they are on. */
void listener_wake_nearby(bool nearby);
bool listener_wakes_nearby(void);
