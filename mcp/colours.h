/* Takes colour codes out of a stream. Other escape sequences stay, and are later shown as text. */
#pragma once

#include "base/buffer.h"

/* Zeroed, it is ready. */
struct colour_filter {
    char held[64]; /* what may be the start of a code, whose end is in a later piece */
    size_t length;
};

void colours_strip(struct colour_filter *filter, const char *bytes, size_t length,
                   struct buffer *out);
/* At the end of the stream. */
void colours_flush(struct colour_filter *filter, struct buffer *out);
