/* One draft of a guarded file (see drafts.h), and the review by which it lands or is held. */
#pragma once

#include <sys/queue.h>

#include "supervisor/calls/guarded/landing.h"

struct draft {
    LIST_ENTRY(draft) link;
    enum {
        DRAFT_OPEN,
        DRAFT_IN_REVIEW,
        DRAFT_IN_QUESTION,
    } stage;
    int file;
    struct proposal proposal;
    struct thread writer; /* a stand-in, as the real one may exit first */
    struct author author;
    struct question *origin;
    bool in_use; /* a call is landing it early, and it must stay open meanwhile */
    bool has_moved, is_removed;
    bool has_landed;
    struct fingerprint landed;
};

/* For a draft that has been closed. Fails only if it has neither landed nor can be held. */
int draft_settle(struct draft *draft, void (*before_asking)(void *draft));
/* Lands an open draft if that needs no question, and gives the status of the real file. */
bool draft_land_early(struct draft *draft, struct stat *out);
