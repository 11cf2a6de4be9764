/*
 * Reads JSON where it lies, strictly and without allocating. A library that builds a tree for
 * every line is several times too slow for logs of millions of records.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/span.h"

enum {
    SCAN_DEPTH_LIMIT = 32
};

struct member {
    struct span key;   /* without its quotes, and not unescaped */
    struct span value; /* as JSON */
};

/* A place among the members of an object or the elements of an array. */
struct cursor {
    const char *next;
    const char *end;
    bool started;
    bool failed; /* the walk ended at something that is not JSON */
};

/* A cursor that has already failed if `value` is not of that type. */
struct cursor scan_object(struct span value);
struct cursor scan_array(struct span value);
/* For the members of an object that come without their braces. */
struct cursor scan_members(struct span members);

/* Each checks what it returns in full, and is false at the end or on failure. */
bool scan_next_member(struct cursor *cursor, struct member *out);
bool scan_next_element(struct cursor *cursor, struct span *out);

/* The rest take a value that a cursor returned, or an absent one. */

/* The value of a member of an object; absent if there is none. */
struct span scan_find(struct span object, const char *key);
/* Whether the value is this string, spelled without escapes. */
bool scan_is_text(struct span value, const char *text);
/* Adds a string's characters, with U+FFFD for a NUL or a lone surrogate. False for other types. */
bool scan_text(struct span value, struct buffer *out);
/* Adds the bytes that a string of hex digits stands for. False for anything else, or a NUL. */
bool scan_hex(struct span value, struct buffer *out);
/* False unless the value is a whole number of at most 18 digits. */
bool scan_integer(struct span value, int64_t *out);
