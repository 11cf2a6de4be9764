/* Text of unknown origin: checking it, and showing it so that it stays text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Decodes one UTF-8 character and returns its length, or 0 if the bytes are not valid UTF-8. */
size_t text_decode(const char *bytes, size_t length, uint32_t *character);
/* False for what a terminal acts on or hides: controls, bidi marks, zero-width characters. */
bool text_is_visible(uint32_t character);
/* Adds `text`, with every byte of an invisible or invalid character written as \xHH. */
void text_escape(struct buffer *out, const char *text);
/* The same, but tabs and line breaks stay. */
void text_escape_lines(struct buffer *out, const char *text);
/* Adds `word` as one shell word, quoted only if it has to be. */
void text_quote(struct buffer *out, const char *word);
/* The word among `count` that `typed` is probably a slip for, or NULL. */
const char *text_suggest(const char *typed, const char *const *words, size_t count);
