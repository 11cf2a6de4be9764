/*
 * A thread's process, identity and umask. Only /proc/TID/status gives them, and reading that costs
 * more than a whole trapped call. But all descend from one process, and the calls that change them
 * are trapped, so most threads of most runs have what the first one had.
 */
#pragma once

#include "supervisor/tracee/thread.h"

/* Fills in `pid` and `identity`. */
int traits_identify(struct thread *thread);
int traits_umask(struct thread *thread, mode_t *mask);

/* Before a call that may change one is continued. */
void traits_note_identity_call(void);
void traits_note_umask_call(void);
/* Whether two threads of the run may have different users or groups. */
bool traits_ids_vary(void);
