/*
 * Opening a guarded file for writing gives a draft: a file in memory that starts as a copy. When
 * its last writer has closed it, it is reviewed, and then lands or is held. `close` is not trapped,
 * so each draft has a thread that watches for that, and the calls that come after wait for the
 * review.
 */
#pragma once

#include "supervisor/calls/guarded/landing.h"

enum {
    /*
     * Git takes a new file's inode and times from its descriptor, and later in the same rebase
     * calls it a local change if the real file's differ. So a draft that is opened as git opens one
     * gets this number, on which alone `fstat` is trapped, and what needs no question lands there
     * and then.
     */
    DRAFT_DESCRIPTOR = 1019
};

struct drafts *drafts_create(void);

/* For the call's first place, with the names lock held. Returns the descriptor for the caller. */
int draft_open(struct call *call, const struct guarded *guarded, int flags, mode_t mode);
/* Has the call's descriptor given as DRAFT_DESCRIPTOR, if that is free. */
void drafts_take_descriptor(struct call *call);
bool drafts_include(struct drafts *drafts, const char *path);
/* The open drafts at or beneath `from` have been renamed; if `to` is NULL, removed. */
void drafts_follow(struct drafts *drafts, const char *from, const char *to);
/* Before any call is handled: waits for the closed drafts whose fate the caller could notice. */
int drafts_await(struct call *call);

/* The command has ended, so no draft will be written to again. */
void drafts_close(struct drafts *drafts);
bool drafts_are_settled(const struct drafts *drafts);
