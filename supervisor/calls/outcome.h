/* What a handler says is to happen to its call. */
#pragma once

#include <errno.h>

#include "base/detour.h"
#include "base/kernel.h"

struct outcome {
    enum {
        OUTCOME_RESULT,      /* the call returns `result` */
        OUTCOME_DESCRIPTOR,  /* it returns a copy of the call's `descriptor` */
        OUTCOME_CONTINUE,    /* the kernel performs it */
        OUTCOME_ASK,         /* a question is put, and after an allow it is handled afresh */
        OUTCOME_AGAIN,       /* it is handled afresh at once */
        OUTCOME_STOP,        /* its caller is stopped under ptrace, to do something first */
        OUTCOME_INTERRUPTED, /* its caller has a signal to handle */
    } type;
    long result; /* negative unless the call has succeeded or may yet in the kernel */
};

/* Takes what a step returned: a result, a negative errno, a detour, or a kernel's restart code. */
static inline struct outcome outcome_of(long result)
{
    switch (result) {
    case DETOUR_ASK:
        return (struct outcome){OUTCOME_ASK, -EACCES};
    case DETOUR_AGAIN:
        return (struct outcome){OUTCOME_AGAIN, result};
    case -ERESTARTNOINTR:
        return (struct outcome){OUTCOME_STOP, -EINTR};
    case -ERESTARTSYS:
        return (struct outcome){OUTCOME_INTERRUPTED, -EINTR};
    default:
        return (struct outcome){OUTCOME_RESULT, result};
    }
}

/*
 * Only for a decision made on register values alone, or one that a sequel confirms: anything behind
 * a pointer or a descriptor can have changed by the time that the kernel looks.
 */
static inline struct outcome outcome_continue(void)
{
    return (struct outcome){OUTCOME_CONTINUE, 0};
}

/* The call's `follow_up` is to run. */
static inline struct outcome outcome_stop(void)
{
    return outcome_of(-ERESTARTNOINTR);
}
