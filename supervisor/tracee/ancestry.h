/* A process's command line and those of its ancestors in the run, for a person to read. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum {
    MOST_ANCESTORS = 32
};

struct ancestry {
    pid_t pids[MOST_ANCESTORS]; /* the process itself first */
    size_t count;
};

/* Masks, in place, arguments that each end with a NUL. */
typedef void ancestry_mask(struct buffer *arguments, const void *context);

void ancestry_read(pid_t pid, struct ancestry *ancestry);
/* Adds the start of the process's arguments, each with its NUL. The program can rewrite them. */
void ancestry_arguments(pid_t pid, ancestry_mask *mask, const void *context, struct buffer *out);
/* Adds "npm install > sh -c > node post.js". Arguments pass through `mask` before they are cut. */
void ancestry_format(const struct ancestry *ancestry, ancestry_mask *mask, const void *context,
                     struct buffer *out);
