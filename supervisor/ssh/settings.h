/* Reads the user's ssh settings and known hosts, for the `ssh` lines of [secrets]. */
#pragma once

#include "supervisor/gate/ssh_access.h"

#define SSH_SYSTEM_CONFIG "/etc/ssh/ssh_config"

/* Sets the gate's `ssh`, if the rules have such a line. Temp folders must have been prepared. */
int ssh_settings_read(struct gate *gate, struct error *error);
