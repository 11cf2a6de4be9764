/* Guesses which part of a name is random. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A name that will be another next time: a literal start, and a glob for the rest. */
struct shape {
    size_t stem;
    char glob[16];
};

/* `removed` says that the run took the name away again. With `tight`, its length is fixed. */
bool temporary_shape(const char *name, bool removed, bool tight, struct shape *out);
