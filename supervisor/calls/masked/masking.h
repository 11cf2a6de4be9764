/*
 * What the handlers of file calls do about masked files and private keys, once the gate has allowed
 * the call. Results are as in guarding.h. A change to a masked file takes the way of a guarded
 * file's, by a draft or a rename, and has its secrets put back before it is reviewed.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/guarded/assess.h"

/* For an open that only reads. With GUARDING_DONE, `copy` is the descriptor to give. */
int masking_read(struct call *call, int flags, int *copy);
/* For a copy that the caller is about to get in place of the first path. */
void masking_agree_with_stat(struct call *call, int copy);
/* For access(): fails if such an open would. */
int masking_access(struct call *call, enum kind kind);
/* Before the first place is opened for writing, or truncated. */
int masking_write(struct call *call);
/* After an open has made or emptied it. */
void masking_note_made(struct call *call, int fd);
int masking_remove(struct call *call);
/* After gate_move(), for a rename or link. */
int masking_move(struct call *call, struct resolved_path *from, struct resolved_path *to);
void masking_note_moved(struct call *call);

/* Whether `version`, which is for the real path, has a secret that the run must not get. */
bool masking_hides(const struct gate *gate, const char *path, const struct version *version);
/* Turns what a draft would start as into what the run may see of that. */
int masking_start_draft(struct call *call, struct version *start);
/* Puts the secrets back into the version. If that cannot be done, denies it in `inquiry`. */
int masking_restore(struct inquiry *inquiry, const char *path, struct version *version);

/* Whether the descriptor is for a copy, and then the status of the real file. */
bool masking_stat(const struct gate *gate, int fd, struct stat *out);
