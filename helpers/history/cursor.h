/* A position in bytes of unknown origin. Reading past their end gives zeros and sets `failed`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t length;
};

struct git_cursor {
    struct bytes bytes;
    uint64_t at;
    bool failed;
};

/* NULL if there are not so many left. */
static inline const uint8_t *take_bytes(struct git_cursor *position, uint64_t count)
{
    if (!position->bytes.data || position->at > position->bytes.length ||
        count > position->bytes.length - position->at)
        position->failed = true;
    if (position->failed)
        return NULL;
    position->at += count;
    return position->bytes.data + position->at - count;
}

/* Big-endian, of up to 8 bytes. */
static inline uint64_t take_number(struct git_cursor *position, size_t size)
{
    const uint8_t *bytes = take_bytes(position, size);
    uint64_t number = 0;

    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Git's big-endian number of any length, in which each further byte also adds one. */
static inline uint64_t take_offset(struct git_cursor *position)
{
    uint64_t byte = take_number(position, 1), number = byte & 0x7f;

    while (byte & 0x80) {
        byte = take_number(position, 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}
