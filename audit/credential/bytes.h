/* Small tests on bytes and spans, which the searches for credentials share. */
#pragma once

#include <strings.h>

#include "audit/scan.h"

#define BLANKS " \t\r\n"
#define QUOTES "'\""
#define OPERATORS ";&|<>()"

static inline const char *span_end(struct span span)
{
    return span.length ? span.start + span.length : span.start;
}

static inline struct span between(const char *start, const char *end)
{
    return (struct span){start, start < end ? (size_t)(end - start) : 0};
}

static inline bool is_one_of(char byte, const char *set)
{
    for (; *set; set++)
        if (*set == byte)
            return true;
    return false;
}

static inline bool is_small(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static inline bool is_capital(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline bool is_letter(char byte)
{
    return is_small(byte) || is_capital(byte);
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_alphanumeric(char byte)
{
    return is_letter(byte) || is_digit(byte);
}

static inline bool is_name_byte(char byte)
{
    return is_alphanumeric(byte) || byte == '_' || byte == '-' || byte == '.';
}

/* Over no more than a line's width, since many values may end at the same place. */
static inline const char *after_spaces(const char *at)
{
    for (int count = 0; count < 80 && (*at == ' ' || *at == '\t'); count++)
        at++;
    return at;
}

/* Whether every byte is of the kind, or among `others`. */
static inline bool is_made_of(struct span span, bool (*kind)(char), const char *others)
{
    for (size_t i = 0; i < span.length; i++)
        if (!kind(span.start[i]) && !is_one_of(span.start[i], others))
            return false;
    return true;
}

static inline const char *span_find(struct span span, char byte)
{
    return span.length ? memchr(span.start, byte, span.length) : NULL;
}

static inline const char *span_find_last(struct span span, char byte)
{
    return span.length ? memrchr(span.start, byte, span.length) : NULL;
}

static inline bool span_starts(struct span span, const char *prefix)
{
    return span.length >= strlen(prefix) && memcmp(span.start, prefix, strlen(prefix)) == 0;
}

/* Takes the first of the words in `*list`, which spaces divide. Empty at the end. */
static inline struct span list_next(const char **list)
{
    struct span word = between(*list, strchrnul(*list, ' '));

    *list += word.length + (word.start[word.length] == ' ');
    return word;
}

/* Whether such a list has the word, in any case. */
static inline bool is_listed(struct span word, const char *list)
{
    for (struct span item; word.length && (item = list_next(&list)).length;)
        if (item.length == word.length && strncasecmp(item.start, word.start, word.length) == 0)
            return true;
    return false;
}
