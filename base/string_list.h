/* A buffer as a list of strings, each with its NUL. */
#pragma once

#include "base/buffer.h"

/* The list must not grow meanwhile. */
#define FOR_EACH_STRING(name, list) FOR_EACH_STRING_IN(name, buffer_text(list), (list)->length)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FOR_EACH_STRING_IN(name, start, length)                                        \
    for (const char *name = (start), *name##_end = name + (length); name < name##_end; \
         name += strlen(name) + 1)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool string_list_has(const struct buffer *list, const char *text)
{
    FOR_EACH_STRING(each, list)
        if (strcmp(each, text) == 0)
            return true;
    return false;
}

static inline void string_list_add(struct buffer *list, const char *text)
{
    buffer_add(list, text, strlen(text) + 1);
}

/* Adds nothing for NULL, or a text that is there. */
static inline void string_list_add_once(struct buffer *list, const char *text)
{
    if (text && !string_list_has(list, text))
        string_list_add(list, text);
}

/* Adds each of `words`, up to their NULL. */
void string_list_add_all(struct buffer *list, char *const *words);
/* Pointers into the list, and a NULL after them. The caller frees the array. */
char **string_list_words(const struct buffer *list);
