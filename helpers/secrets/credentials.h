/* Finds the credentials that can be bound: the very bytes of each, and where its tool sends it. */
#pragma once

#include "helpers/secrets/listing.h"

/* Adds the fields of JOB_CREDENTIALS. Offsets count from `file`. `settings` may be NULL. */
void credentials_list(const struct listing *listing, const struct listing *settings,
                      const char *file, struct buffer *reply);
