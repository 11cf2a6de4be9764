/* A growing byte buffer with a cap. Adding past the cap adds nothing and sets `overflowed`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/cleanup.h"

enum {
    BUFFER_DEFAULT_LIMIT = 64 << 20
};

/* A zeroed buffer is empty and ready. */
struct buffer {
    char *data; /* followed by a NUL; NULL until something is added */
    size_t length;
    size_t capacity;
    size_t limit; /* 0 means BUFFER_DEFAULT_LIMIT */
    bool overflowed;
};

#define AUTO_BUFFER CLEANUP(buffer_free)

/* Returns room for `length` more bytes, or NULL at the cap. buffer_advance() then keeps them. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_advance(struct buffer *buffer, size_t length);

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_byte(struct buffer *buffer, char byte);
__attribute__((format(printf, 2, 3))) void buffer_format(struct buffer *buffer, const char *format,
                                                         ...);

/* Keeps the first `length` bytes and forgets an overflow. */
void buffer_truncate(struct buffer *buffer, size_t length);
/* Removes the first `length` bytes, which it must have. */
void buffer_drop_front(struct buffer *buffer, size_t length);
/* The contents as a string, never NULL; valid until the next change. */
const char *buffer_text(const struct buffer *buffer);
/* Hands the contents to the caller, never NULL, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
