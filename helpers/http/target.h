/* The one spelling of a request's path and query, which is both judged and sent. */
#pragma once

#include "base/buffer.h"

/*
 * Adds the target with needless escapes undone, the others in upper case, and bytes beyond ASCII
 * escaped. Returns NULL, or why servers could disagree on where it leads.
 */
const char *target_make_canonical(const char *target, struct buffer *out);
/* Whether its query has a parameter by which frameworks let another method stand in. */
bool target_overrides_method(const char *target, const char *method);
