/*
 * What the names lock is within a run, claims are between the runs of one user. A call posts each
 * path that it is about to judge on a board in shared memory, and keeps it there until it has used
 * it. A claim to move or remove a name excludes all others at or beneath that name. Calls on
 * unrelated paths never meet, so a run that is stopped holds up only what it was in the middle of.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum claim_sort {
    CLAIM_USE,
    CLAIM_MAKE, /* the name is missing, and the call may make it */
    CLAIM_MOVE, /* the call holds the names lock alone */
};

/* Before threads start, and after the last fork. On failure the run has a board to itself. */
int claims_join(struct error *error);
/* Once no call is served any more. */
void claims_leave(void);

/* Changes whenever a run has moved a name. Outside a run it is 0, and there is no company. */
uint64_t claims_epoch(void);
/* Whether another run may have moved a name since `epoch`, or may be doing so. */
bool claims_stirred_since(uint64_t epoch);
bool claims_have_company(void);

enum claim_outcome {
    CLAIM_TAKEN,
    CLAIM_BUSY,    /* another call is in the way, and nothing has been taken */
    CLAIM_STALLED, /* and its run has been stopped */
};

/* For the calling thread, which can hold several. */
enum claim_outcome claims_take(const char *path, enum claim_sort sort);
void claims_drop_latest(void);
void claims_drop_all(void);
bool claims_are_held(void);
/* Waits a short while for any other call, of any run, that is making `path`. */
void claims_await_maker(const char *path);
