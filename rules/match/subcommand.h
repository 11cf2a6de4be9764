/* Tells a command's options from its subcommand, so that "git -C app push" is known as "git push".
 */
#pragma once

#include <stdbool.h>

/* The ways in which a word may be read. 0 is a word that is no option. */
enum option_reading {
    OPTION_ALONE = 1 << 0,
    OPTION_WITH_VALUE = 1 << 1, /* the next word is its value */
    OPTION_HARMLESS = 1 << 2,   /* it is known, and does not change what the subcommand runs */
};

/* For a word before the subcommand of `program`, a base name; or anywhere, if that is NULL. */
unsigned option_reading_of(const char *program, const char *word);

/* What follows the harmless options at the start of the `arguments`. */
char *const *arguments_after_options(const char *program, char *const *arguments);

/*
 * "git push", for the pattern that names one git command in full. NULL if that is all of it, or the
 * subcommand is not certain. The caller frees it.
 */
char *subcommand_pattern(const char *whole);
