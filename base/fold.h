/*
 * Names that some file system takes for one name. Nothing here touches a file system; caseless.h
 * asks whether a given one does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    FOLDED_SIZE = 1024 /* more than any file system's longest name */
};

enum likeness {
    LIKENESS_NONE,
    LIKENESS_LOOSE, /* one name to some: "a." and "a", "ß" and "ss", an accent composed or not */
    LIKENESS_CASE,  /* one name to all that ignore case */
    LIKENESS_EXACT,
};

static inline char fold_ascii(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? (char)(byte | 0x20) : byte;
}

/* Puts the ASCII letters in lower case, in place, and returns the text. */
static inline char *fold_ascii_text(char *text)
{
    for (char *at = text; *at; at++)
        *at = fold_ascii(*at);
    return text;
}

/*
 * Writes the text with its case folded, its accents composed and its invisible characters dropped,
 * and a NUL. Returns the length. What does not fit is cut off.
 */
size_t fold_text(const char *text, size_t length, char out[FOLDED_SIZE]);
/* The same for a file's name. Two names are alike if they give the same text. */
size_t fold_name(const char *name, size_t length, char out[FOLDED_SIZE]);
/* Whether fold_name() would only put ASCII letters in lower case. */
bool fold_is_simple(const char *name, size_t length);
enum likeness fold_compare(const char *one, size_t one_length, const char *other,
                           size_t other_length);
