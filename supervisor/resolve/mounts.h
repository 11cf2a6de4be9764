/* The mounts of the supervisor's own namespace, which are the only ones that its paths describe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The id of the mount that holds `name` in `directory`, or with "" the descriptor itself. */
uint64_t mount_of(int directory, const char *name);
bool mount_is_ours(uint64_t id);
