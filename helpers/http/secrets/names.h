/*
 * Tells by its name whether a server takes a header, a cookie or a parameter for a credential. It
 * checks those, and may store, quote or cut up any other.
 */
#pragma once

#include "base/span.h"

bool header_is_credential(const char *name);
bool cookie_is_credential(struct span name);
/* The name has no escapes. "key" is also what a store calls an entry, so the length counts too. */
bool parameter_is_credential(const char *name, size_t value_length);
/* Of a body. Beside a secret most such fields are data, and only those count that could oust it. */
bool field_is_credential(const char *name, bool beside_secret);

enum {
    USUAL_TOKEN = 20 /* few tokens are shorter, and few names longer */
};
