/* What an exec really starts, and what is ordinary for that program. */
#pragma once

#include "tools/report/event.h"

/* The absolute path of the script that an exec gives to an interpreter, or NULL. Free it. */
char *program_script(const struct event *exec);
/* A set of `enum program_role`. `command` is the whole argument list. */
unsigned program_roles(const struct report *report, const struct event *exec, const char *command);
