/* In a run that has an ssh secret, ssh reads its settings with a few lines of sysgate's on top. */
#pragma once

#include "supervisor/calls/call.h"

/* By the caller and the path that it gave, whether this open is such a one. */
bool ssh_config_stands_in(const struct call *call);
/* For a read that has been allowed. With GUARDING_DONE the caller is to have `copy`. */
int ssh_config_read(struct call *call, int flags, int *copy);
