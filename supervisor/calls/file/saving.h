/*
 * Tells the run's saver of a change that a call is about to make, once the gate has allowed it. A
 * handler returns a negative result as it is: after DETOUR_AGAIN, the call is handled afresh.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/snapshot/saver.h"

struct saving_manner {
    bool insists; /* a call that would destroy what cannot be saved is a question */
    bool shows_progress;
};

/* For the gate. Never freed: a worker that is stuck in the kernel may yet come to it. */
struct saving *saving_create(void);
/* Before threads start. Without a saver, the rest do nothing. */
void saving_use(struct saving *saving, struct saver *saver, struct saving_manner manner);
/* Before threads start, in a run that has steps. */
void saving_find_work(struct saving *saving, const struct ruleset *ruleset,
                      const struct caches *caches);
/* Once the run is over: a copy that is still being made is given up. */
void saving_end(struct saving *saving);

/* Before the first place is made, or its metadata is changed. */
void saving_note(struct call *call);
/* Before it is truncated or opened for writing. */
int saving_content(struct call *call);
/* Once both places of a rename are resolved, and before it can fail. */
void saving_expect_move(const struct call *call);
/* Before a removal, rename or link. */
int saving_move(struct call *call, enum note_op op);
/* After any handler. Returns its result. */
long saving_conclude(struct call *call, long result);

/* Whether the run is let read the path, with no question asked. Its own file holds no key. */
bool saving_rules_let_read(const struct gate *gate, const char *path, bool is_own);
/* Whether the file was removed, and lives on by a link in the store, which the saver looks after.
 */
bool saving_has_last_name(const struct saving *saving, const struct stat *status);
/* Whether the file is sysgate's own standard output or error. */
bool saving_is_output(const struct saving *saving, const struct stat *status);
