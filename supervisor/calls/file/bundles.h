/*
 * Has a run's programs trust its certificate authority: one that opens a bundle of roots gets a
 * copy with the authority added. Only the open is caught, so `stat` shows the real file.
 */
#pragma once

#include "supervisor/calls/call.h"

/* The authority alone. It is no file, and can only be opened. */
#define AUTHORITY_PATH "/dev/sysgate/authority.pem"

/* Notes the bundles that these variables, the command's, name. Before threads start. */
void bundles_prepare(struct gate *gate, char *const *variables);
/* By its last name, whether the path could be one. Always false in a run that opens no TLS. */
bool bundles_may_stand_in(const struct gate *gate, const char *path);
/* For a read that has been allowed. With GUARDING_DONE the caller is to have `copy`. */
int bundles_read(struct call *call, int flags, int *copy);
/* A descriptor for AUTHORITY_PATH. */
int bundles_open_authority(struct call *call, int flags);
