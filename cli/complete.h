/* "sysgate __complete WORD...": what the scripts in completion/ ask at each press of Tab. */
#pragma once

#include "cli/command.h"

/*
 * `words` follow "sysgate" and end with NULL; the last is the one being typed, and is taken off the
 * list. The first line that is printed says what fits there:
 *
 *     words            the lines that follow, each a whole word, a tab and a description
 *     files PREFIX     a file's name, after the PREFIX that the word starts with: "--log="
 *     folders PREFIX   the same, for a folder
 *     command N        whatever fits in another command line, which starts after N of `words`
 */
void complete_print(const struct command *const *commands, size_t count, char **words);
