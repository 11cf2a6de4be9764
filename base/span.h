/* Bytes that someone else owns. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A zeroed span stands for a value that is absent. */
struct span {
    const char *start;
    size_t length;
};

static inline bool span_equal(struct span span, const char *text)
{
    return span.length == strlen(text) && span.start && memcmp(span.start, text, span.length) == 0;
}
