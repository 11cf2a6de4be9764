/* Help text, derived from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_print_overview(FILE *out, const struct command *const *commands, size_t count);
void help_print_command(FILE *out, const struct command *command);
/* The part of docs/commands.md that "make reference" writes. */
void help_print_reference(FILE *out, const struct command *const *commands, size_t count);
