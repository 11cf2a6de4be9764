/* sysgate-sh: the program under a shell's name, which runs the real shell under "sysgate run". */
#pragma once

#include <stdbool.h>

bool shell_is_invoked(const char *argument_zero);
/* Returns the exit status. */
int shell_main(char **argv);
