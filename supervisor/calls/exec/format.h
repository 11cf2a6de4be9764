/* What the kernel will make of a program file: what else it loads in order to run it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define REWRITTEN_LOADER_REASON \
    "the kernel opens a program's loader itself, so that cannot be rewritten"

enum {
    MOST_SCRIPTS = 5 /* that may interpret one another */
};

struct format {
    bool script;
    char interpreter[PATH_MAX]; /* of a script, or an ELF file's loader; empty if it is static */
    const char *argument;       /* the rest of a script's first line, or NULL */
};

/* -ENOEXEC if it is neither a script nor a native ELF file; -EPERM for a 32-bit one. */
int format_read(int fd, struct format *format);
/* Why a run refuses the program, given what opening and then reading it came to; or NULL. */
const char *format_refusal(int fd, int result);
