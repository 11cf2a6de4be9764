/* Which calls get a stack trace, and which files may lend their names to one. */
#pragma once

#include "supervisor/gate/gate.h"

enum stacks {
    STACKS_OFF,
    STACKS_DENIED, /* and those that are asked about, or that the rules would stop */
    STACKS_ALL,
};

/* `value` is that of --stacks, or NULL. Call it before threads start. */
int stacks_start(const char *value, struct error *error);
enum stacks stacks_mode(void);

/*
 * The call's stack as a JSON array, with credentials masked; NULL if the call is not one that gets
 * it. The first use must come while the caller still waits. It lasts until the thread's next call.
 */
const char *stacks_trace(const struct inquiry *inquiry);
/* The same for a call that is about to be asked about. */
const char *stacks_trace_for_question(const struct inquiry *inquiry);
