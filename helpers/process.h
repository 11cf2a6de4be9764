/*
 * A helper is sysgate's own program started again under another name, to read bytes that nobody
 * vouches for. It has no environment and none of the supervisor's memory, and once confined it can
 * open nothing: all that it has is the socket on its standard input.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/span.h"

enum {
    HELPER_SOCKET = 0,
    HELPER_EXTRA = 1,
};

struct helper {
    pid_t pid;
    int socket;
    int seconds; /* that it may take over an answer; see helpers/exchange.h */
};

#define HELPER_NONE ((struct helper){.socket = -1})

/* `type` is the socket's. Unless `extra` is negative, the helper has it as HELPER_EXTRA. */
int helper_start(struct helper *helper, const char *name, int type, int extra);
/* For a helper that is a program of its own, given as its bytes. It should close HELPER_EXTRA. */
int helper_start_program(struct helper *helper, const char *name, int type, struct span program);
/* Returns its wait status. Does nothing if it is not running. */
int helper_stop(struct helper *helper);

/* For the helper: from now on it can use its descriptors and its memory, and nothing else. */
int helper_confine(void);
/* The same, and it can wait on and shut down the sockets that it is given, but connect none. */
int helper_confine_carrier(void);
