/* What has changed in a project's rules since they were trusted. */
#pragma once

#include "base/buffer.h"

/* Adds a unified diff, with the values of [env] masked. Each of `old` and `new` is as `texts` in
 * struct trust_version. */
void rule_changes_add(struct buffer *out, const struct buffer *old, const struct buffer *new);
