/* Reads an ssh_config, for JOB_SSH_SETTINGS. */
#pragma once

#include "base/buffer.h"

void config_list(const char *text, const char *typed, const char *host_name, size_t named_at,
                 struct buffer *reply);
