/* What a process has written and nobody has taken yet: the start of it, and the end. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "mcp/colours.h"

struct capture {
    int fd; /* does not block; -1 once it has ended */
    size_t limit;
    struct colour_filter colours;
    struct buffer kept;
    uint64_t omitted; /* bytes, from after the first half of the limit */
    uint64_t total;
};

/* Reads no more than a pipe can hold, so that a flood leaves time for other work. */
void capture_read(struct capture *capture);
bool capture_holds(const struct capture *capture, const char *text);
/* Moves what it holds to `out` as text, and returns how many bytes that leaves out. */
uint64_t capture_take(struct capture *capture, struct buffer *out);
void capture_free(struct capture *capture);
