/*
 * Hands descriptors to callers without waking another processor.
 *
 * The kernel wakes a caller on the worker's own processor for a reply, but on an idle one for a
 * descriptor, and that wake can cost several times the rest of the call. A processor counts as idle
 * while it runs only SCHED_IDLE threads. So one such thread, the courier, is kept on the worker's
 * processor and makes the request there. Nothing about the caller is changed.
 *
 * The courier can starve and can never be raised again. So it judges nothing and holds no lock, is
 * used only while that is measured to pay, and is relieved of what it is late for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct parcel {
    uint64_t id; /* of the notification */
    pid_t tid;
    int fd;
    bool close_on_exec;
};

/*
 * Sees to it that the caller gets its copy, that `fd` is closed, and only then that the call
 * returns. False, with nothing done, if the worker had better do that itself.
 */
bool courier_offer(const struct parcel *parcel);
/* For the main thread, at each tick. Returns whether it must come again. */
bool courier_tend(void);
/* An idle thread must not be the last of the process, which frees all that it had. */
void courier_stop(void);
