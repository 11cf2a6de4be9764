/*
 * Globs over one name or word: "*", "?" and "[a-z]". They work on UTF-8 characters, and a byte
 * that is part of none counts as one. A glob is kept as text in which a backslash stands only
 * before punctuation that would otherwise mean something.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Reads the backslash escape at `*text` and moves past it. Returns its byte, or -EINVAL. */
int glob_read_escape(const char **text, struct error *error);
/* Adds a byte to a glob, to stand for itself. */
void glob_add_literal(struct buffer *glob, char byte);
/* Adds the glob for `text`, as a rule has it. */
int glob_from_text(const char *text, struct buffer *glob, struct error *error);

/* Checks that every class is whole. Returns 1 if there is a wildcard, 0 if not, or -EINVAL. */
int glob_check(const char *glob, struct error *error);

/* The rest take a glob that passed the check. */

/* What follows the class at the start. */
const char *glob_skip_class(const char *glob);
/* Takes time in proportion to the product of the lengths, at worst, and constant space. */
bool glob_match(const char *glob, const char *text, size_t length);

/* What follows the first element: a byte, an escaped byte, a wildcard or a class. */
static inline const char *glob_skip(const char *glob)
{
    return *glob == '[' ? glob_skip_class(glob) : glob + (*glob == '\\' ? 2 : 1);
}

static inline bool glob_starts_with_wildcard(const char *glob)
{
    return *glob == '*' || *glob == '?' || *glob == '[';
}
