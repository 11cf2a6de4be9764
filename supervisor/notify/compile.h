/* Compiles the system call table with libseccomp. */
#pragma once

#include <linux/filter.h>

#include "base/buffer.h"

/* All that the table's program depends on. */
struct variant {
    unsigned needs; /* a bit for each `enum row_need` that is met */
    int channel;    /* see lend.h; -1 if there is none */
};

/* Adds the instructions to `code`. */
int compile_table(struct variant variant, struct buffer *code);

/* Compiling takes a tenth of a short run, so the build does it for the usual variants. */
struct precompiled {
    struct variant variant;
    size_t length; /* in instructions; 0 ends the list */
    const struct sock_filter *code;
};

extern const struct precompiled precompiled_filters[] __attribute__((weak));
