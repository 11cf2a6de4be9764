/* The stack of a caller that is waiting for its answer. The program can forge all of it. */
#pragma once

#include "helpers/unwind/protocol.h"
#include "supervisor/tracee/maps.h"
#include "supervisor/tracee/thread.h"

struct frame {
    const char *function; /* "" if it has no name */
    uint64_t offset;      /* in the function, or else in the object */
    const char *object;
};

struct stack_reader {
    /* Opens a mapped file for the unwinder to read, or fails. */
    int (*open)(const struct mapping *mapping, void *context);
    /* Takes each frame, innermost first. */
    void (*take)(const struct frame *frame, void *context);
    void *context;
};

/* Starts the unwinder; fails if libunwind is missing. */
int stack_prepare(struct error *error);
void stack_read(struct thread *thread, const struct stack_reader *reader);
/* Ends the unwinder for good. */
void stack_finish(void);
