/* Opening terminals, whose meaning depends on who opens them. */
#pragma once

#include "supervisor/calls/call.h"

/* Whether the character device is /dev/tty or /dev/ptmx, which terminal_open() is for. */
bool terminal_is_special(const struct resolved_path *resolved);
int terminal_open(struct call *call, const struct resolved_path *resolved, int flags);
/* If opening `fd` would natively give the caller its controlling terminal, arranges that. */
void terminal_offer(struct call *call, int fd);
