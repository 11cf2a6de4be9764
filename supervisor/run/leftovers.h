/* The processes that are still running when the command has ended, and that end with the run. */
#pragma once

#include "base/buffer.h"

enum {
    MOST_LEFTOVERS_NAMED = 4,
    PROCESS_NAME_SIZE = 16,
};

/* Plain data, since it goes from the keeper to the supervisor. */
struct leftovers {
    unsigned count;
    char names[MOST_LEFTOVERS_NAMED][PROCESS_NAME_SIZE]; /* distinct; "" past the last */
};

/* For the keeper. Takes a moment only if there are any, since some may be on their way out. */
void leftovers_find(struct leftovers *leftovers);
/* Adds "2 background processes (node, sleep)". */
void leftovers_describe(const struct leftovers *leftovers, struct buffer *out);
