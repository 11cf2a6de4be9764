/* SSH's strings: a length of four bytes, and then that many. */
#pragma once

#include <string.h>

#include "helpers/net/cursor.h"

static inline struct packet_cursor wire_string(struct packet_cursor *cursor)
{
    return cursor_vector(cursor, sizeof(uint32_t));
}

static inline bool wire_equal(struct packet_cursor a, struct packet_cursor b)
{
    return !a.failed && !b.failed && a.left == b.left && (!a.left || !memcmp(a.at, b.at, a.left));
}

static inline bool wire_is(struct packet_cursor string, const char *text)
{
    return wire_equal(string, cursor_over(text, strlen(text)));
}
