/* Finds the command that an agent wrote in the command line that it ran. */
#pragma once

#include "audit/entry.h"

/*
 * Adds the record's `argv` without the shell and what an agent puts round its commands. Code that
 * is not known to be such a wrapper is kept, after the command. The result is not yet safe for a
 * terminal.
 */
void unwrap_command(const struct entry *entry, struct buffer *out);
