/*
 * Keeps a change from reaching what the run may not write: a file of a real package cache, or one
 * that has another name by a hard link. The name that the run used gets a copy of its own first.
 */
#pragma once

#include "supervisor/calls/call.h"

enum changed_part {
    CHANGE_CONTENT,
    CHANGE_METADATA,
};

/*
 * Before the first place is changed, once the gate has allowed that. It may put another object in
 * the place, or let go of the names lock and return DETOUR_AGAIN, to have the call handled afresh.
 */
int sharing_end(struct call *call, enum changed_part change);
/* Says which files were written apart from their other names. */
void sharing_summarize(const struct gate *gate);
