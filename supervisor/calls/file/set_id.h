/*
 * A run that root started leaves no program that would lend its rights to whoever starts it later:
 * none that is set-user-ID or set-group-ID, or has capabilities. No process of a run can gain by
 * those, so inside it nothing misses them.
 */
#pragma once

#include "supervisor/calls/call.h"

/* The mode to give a file in place of `mode`. Any difference goes in the record, and is said. */
mode_t set_id_strip(struct call *call, mode_t mode);
/* Whether chmod would leave the first place the set-ID program that it was, and so is not needed.
 */
bool set_id_is_unchanged(const struct call *call, mode_t mode);
/* Takes the bits and capabilities off the first place, which is `fd` and which the call may change.
 */
int set_id_disarm(struct call *call, int fd);
/* Refuses another name for the first place if it is such a program. */
int set_id_permit_link(struct call *call);
/* Before the attribute in `call->name` is set, and after it has been set or removed. */
int set_id_permit_attribute(struct call *call);
int set_id_after_attribute(struct call *call);
