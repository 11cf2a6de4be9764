/*
 * Work on a thread that has a descriptor table of its own. The limit on open files is on each
 * table, so what that thread holds takes nothing from the rest of the supervisor.
 */
#pragma once

#include <stddef.h>

struct apart_work {
    void (*work)(void *context);
    void *context;
    /* They keep their numbers, and are the work's to close. A negative one is passed over. */
    const int *given;
    size_t given_count;
    int shared[2]; /* more that it may use, and must leave open */
};

/* Returns when the work is done. If no such thread can be had, the calling one does the work. */
void apart_run(const struct apart_work *work);
/* For the work: calls `callback` where the supervisor's other descriptors are, such as the log. */
void apart_send_back(void (*callback)(void *context), void *context);
