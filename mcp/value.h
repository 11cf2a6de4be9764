/* Reading what a client sent, and making values that are safe to send to one. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* Has value_of_text() mask the credentials in this environment, and allocation never fail. */
void value_prepare(char *const *environment);

/* The member, if it is a string with no NUL; otherwise NULL. `object` may be anything, or NULL. */
const char *value_text(const json_t *object, const char *key);
/* Whether the member is that string. */
bool value_is(const json_t *object, const char *key, const char *text);

/* Adds the bytes as UTF-8. Lines and tabs stay, and whatever else is invisible becomes \xHH. */
void value_add_bytes(struct buffer *out, const char *bytes, size_t length);
/* A string made in that way, with credentials masked. */
json_t *value_of_text(const char *text);
