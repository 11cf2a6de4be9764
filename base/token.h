/*
 * Recognises the tokens of well-known services by their shape. The caller decides where one may
 * start, which should not be inside a word: "task-..." holds "sk-...".
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    TOKEN_LONGEST = 8192 /* a longer one counts as ending here */
};

/* The length of the token that the bytes start with, if no more of them follow; or 0. */
size_t token_length(const char *bytes, size_t length);
/* The length of the fixed part of the token that the bytes start with; or 0. */
size_t token_prefix_length(const char *bytes, size_t length);
/*
 * Whether all the bytes could be the beginning of a token, so that what follows may change the
 * answer of token_length(). Never true of TOKEN_LONGEST bytes or more.
 */
bool token_may_continue(const char *bytes, size_t length);
