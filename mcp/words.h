/* An argument list that grows, and owns its words. */
#pragma once

#include "base/array.h"
#include "base/cleanup.h"

/* A zeroed list is empty and ready. */
struct words {
    char **items; /* ends with NULL, once there are any */
    size_t count;
};

#define AUTO_WORDS CLEANUP(words_free)

/* Takes over `word`. */
static inline void words_take(struct words *words, char *word)
{
    words->items = must_resize(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

static inline void words_add(struct words *words, const char *word)
{
    words_take(words, must_copy(word));
}

static inline void words_add_all(struct words *words, const struct words *more)
{
    for (size_t i = 0; i < more->count; i++)
        words_add(words, more->items[i]);
}

static inline void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}
