/* The lines of a rules file: sections, keys, values and comments. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    SYNTAX_LONGEST_NAME = 48 /* inih keeps 49 bytes of a key */
};

struct ini_entry {
    const char *section; /* "" before the first header */
    const char *key;     /* NULL for the header itself */
    const char *value;   /* without its comment and the blanks around it; never empty */
    unsigned line;
    const char *qualifier; /* the rest of the header: "under npm" of [ask under npm]; or NULL */
};

typedef int entry_visitor(void *context, const struct ini_entry *entry);

/*
 * Calls `visit` for each header and each value, until it fails. A NUL must follow the `length`
 * bytes of `text`. On failure `*line` is the line at fault.
 */
int syntax_parse(const char *text, size_t length, entry_visitor *visit, void *context,
                 unsigned *line, struct error *error);

/* Removes blanks from both ends, in place, but keeps one that a backslash protects. */
char *syntax_trim(char *text);
