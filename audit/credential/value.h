/*
 * Where a value ends. None takes in a command substitution, which is code. Each reader pays for
 * what it reads, and returns an empty span once the search has no credit.
 */
#pragma once

#include "audit/credential/search.h"

/* The words that may come before a header's credential, for is_listed(). */
extern const char value_schemes[];

bool value_is_quoted(const char *at);
/* Whether the quote at `at` more likely ends a string than begins one. */
bool value_closes_string(const char *at);
/* Whether a value with no quotes is an expression. `in_list`: where a lone name would be one. */
bool value_is_code(struct span value, bool in_list);
/* Steps from YAML's "|" or ">" to the text on the next line. */
const char *value_after_block_sign(const char *at);

/* What is inside the quotes at `at`; or else up to a blank, an operator or one of `ends`. */
struct span value_as_word(struct search *search, const char *at, const struct argument *argument,
                          const char *ends);
/* Up to what closes the quote at `opening`. */
struct span value_in_quotes(struct search *search, const char *at, const char *opening,
                            const struct argument *argument);
struct span value_to_end(struct search *search, const char *at);
struct span value_to_line_end(struct search *search, const char *at);
struct span value_to_tag(struct search *search, const char *at);
/* Lengthens a word over the shell's operators, which mean nothing in a line of a settings file. */
struct span value_of_setting(struct search *search, struct span word);
/* Shortens a value that runs on into "&name=", or the like with ";", "," or a space. */
struct span value_before_next_field(struct span value);

/* Hides as much of the value as is "a=b; c=d", and returns that. */
struct span value_hide_cookies(struct search *search, struct span value);
