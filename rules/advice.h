/* What a person should know about an objection: why, what permitting risks, and the safest way. */
#pragma once

#include "rules/policy.h"

/* "a private key", in the words of the deciding rule; or NULL if it gives none. */
const char *advice_reason(const struct ruling *ruling);

/* What connecting to this endpoint, as endpoint_format() gives it, would hand over; or NULL. */
const char *advice_warning(const char *endpoint);

/* Whether ssh would take the file at this path for a private key. */
bool advice_is_ssh_key(const char *path);

/* Whether the last name of the path looks like a random one, made for a moment. */
bool advice_is_temp_name(const char *path);
/* A pattern for the names that it will have another time, or NULL. The caller frees it. */
char *advice_like_names(const struct policy *policy, const char *path);

/*
 * As policy_remedy(), for making `path`, if its name is a passing one, on which a rule would be
 * no use. Otherwise returns false. It adds nothing if no rule would be safe.
 */
bool advice_for_temp_name(const struct policy *policy, const struct ruling *ruling,
                          const char *path, struct buffer *out);
