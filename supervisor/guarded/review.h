/*
 * Decides what becomes of a proposed version: it is assessed, a person is asked if that does not
 * settle it, and the outcome is recorded. The outcome is remembered for the rest of the run, so
 * that a call which had to let go of the names lock for a review can start again and find it.
 */
#pragma once

#include "supervisor/gate/gate.h"
#include "supervisor/guarded/assess.h"

enum fate {
    FATE_UNKNOWN,
    FATE_LANDS,
    FATE_HELD,
    FATE_REFUSED, /* the call itself is to fail */
};

struct reviewer {
    struct gate *gate;
    struct thread *thread;         /* the caller's, or a stand-in */
    const struct question *origin; /* describes the writer, who may have gone; or NULL */
    bool can_refuse;               /* the call that made the proposal is still waiting */
    bool only_if_known; /* the draft is still open, so what would need a question is left for later
                         */
    void (*before_asking)(void *context);
    void *context;
};

struct reviews *reviews_create(void);

/* With FATE_REFUSED, makes that the verdict of `inquiry`. */
enum fate review_recall(struct reviews *reviews, const struct proposal *proposal,
                        struct inquiry *inquiry);
/* Without the names lock. Returns the fate, or a negative errno if the caller was interrupted. */
int review(const struct reviewer *reviewer, const struct proposal *proposal);
/* Whether an answer in this run let it land. */
bool review_was_approved(struct reviews *reviews, const char *path, const struct version *version);
