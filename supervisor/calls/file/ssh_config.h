/* In a run that has an ssh secret, ssh's settings are masked, and ssh gets a few lines on top. */
#pragma once

#include "supervisor/calls/call.h"

#define KNOWN_HOSTS_PATH "/dev/sysgate/known_hosts"

/* By the caller and the path that it gave, whether this open gets those lines. */
bool ssh_config_stands_in(const struct call *call);
/* For a read that has been allowed. With GUARDING_DONE the caller is to have `copy`. */
int ssh_config_read(struct call *call, int flags, int *copy);
/* For an open of KNOWN_HOSTS_PATH, which is there only under --user. */
int ssh_config_open_known_hosts(const struct gate *gate, int flags);
