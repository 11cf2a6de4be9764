/*
 * What the handlers of file calls do about guarded files, once the gate has allowed the call. Each
 * of these returns 0 if the handler is to go on as usual, GUARDING_DONE if the call has been dealt
 * with and succeeds, or a negative result that the handler returns as it is.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/guarded/held.h"

enum {
    GUARDING_DONE = 1
};

static inline long guarding_result(int result)
{
    return result == GUARDING_DONE ? 0 : result;
}

/* Before threads start. */
void guarding_begin(struct gate *gate);
/* Once the command has ended and nobody is left to ask. Lists what is held. */
void guarding_finish(struct gate *gate, struct held_list *out);

/* Whether a change to the file at this real path would be reviewed. It asks and records nothing. */
bool guarding_covers(const struct gate *gate, const char *path);

/* For an open that writes. With GUARDING_DONE the caller is to have `draft`. */
int guarding_open(struct call *call, int flags, mode_t mode, int *draft);
/* For an open that only reads: a rebase goes on with its steps, though they are held. */
bool guarding_may_stand_in(const struct gate *gate, const char *path);
int guarding_read(struct call *call, int flags, int *copy);
/* Before the first place is made, as something of that type; `target` is a symlink's. */
int guarding_make(struct call *call, mode_t type, const char *target);
int guarding_remove(struct call *call);
int guarding_truncate(struct call *call, off_t size);
int guarding_chmod(struct call *call, mode_t mode);
int guarding_set_acl(struct call *call);
int guarding_link(struct call *call);
/* This one calls `perform` itself, if the kernel is to do the rename, and returns the call's
 * result. */
long guarding_rename(struct call *call, unsigned flags, long (*perform)(struct call *, unsigned));

/* For a call that found no file: the run cannot see what it has had held, but may go on with it. */
long guarding_excuse_missing(struct call *call);
