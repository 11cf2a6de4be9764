/*
 * Reads hostile bytes from front to back. Reading past the end gives nothing and sets `failed`,
 * which stays set, so a parser can take several fields and check once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct packet_cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct packet_cursor cursor_over(const void *bytes, size_t length)
{
    return (struct packet_cursor){.at = bytes, .left = length};
}

/* The next `length` bytes, as a cursor of their own. */
static inline struct packet_cursor cursor_take(struct packet_cursor *cursor, size_t length)
{
    if (cursor->failed || length > cursor->left) {
        cursor->left = 0;
        cursor->failed = true;
        return *cursor;
    }

    struct packet_cursor taken = cursor_over(cursor->at, length);
    cursor->at += length;
    cursor->left -= length;
    return taken;
}

/* A big-endian number of up to four bytes; 0 on failure. */
static inline uint32_t cursor_number(struct packet_cursor *cursor, size_t width)
{
    struct packet_cursor bytes = cursor_take(cursor, width);
    uint32_t number = 0;

    for (size_t i = 0; i < bytes.left; i++)
        number = number << 8 | bytes.at[i];
    return number;
}

/* A length of `width` bytes, and then that many bytes. */
static inline struct packet_cursor cursor_vector(struct packet_cursor *cursor, size_t width)
{
    return cursor_take(cursor, cursor_number(cursor, width));
}

/* The bytes up to the first that `accept` refuses. */
static inline struct packet_cursor cursor_while(struct packet_cursor *cursor,
                                                bool (*accept)(uint8_t byte))
{
    size_t length = 0;

    while (length < cursor->left && accept(cursor->at[length]))
        length++;
    return cursor_take(cursor, length);
}

/* Steps over `text` if it comes next. */
static inline bool cursor_skip(struct packet_cursor *cursor, const char *text)
{
    size_t length = 0;

    for (; text[length]; length++)
        if (length == cursor->left || cursor->at[length] != (uint8_t)text[length])
            return false;
    cursor_take(cursor, length);
    return true;
}

/* Whether everything was read, and no more. */
static inline bool cursor_finished(const struct packet_cursor *cursor)
{
    return !cursor->failed && cursor->left == 0;
}
