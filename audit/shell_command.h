/* The command lines by which agents have a shell run something. */
#pragma once

#include <stdbool.h>

/* Takes a base name. */
bool shell_is_named(const char *name);
/* The text that `argv` gives a shell with -c, and nothing after it; else NULL. */
const char *shell_script_of(char *const *argv);
/* Where the ending that Claude Code gives each of its commands starts in the script, or NULL. */
const char *shell_wrapper_ending(const char *script);
/* What follows the start that Gemini CLI gives each of its commands, or NULL. */
const char *shell_after_guard(const char *script);
/* Whether the script looks like one by which an agent learns how the user's shell is set up. */
bool shell_is_housekeeping(const char *script);
