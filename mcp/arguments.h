/* A tool's arguments as a table, from which both their schema and their checks derive. */
#pragma once

#include "base/error.h"
#include "mcp/value.h"

enum argument_type {
    ARGUMENT_TEXT,  /* not empty, and with no NUL */
    ARGUMENT_BYTES, /* any string */
    ARGUMENT_SECONDS,
    ARGUMENT_STEP, /* a whole number, from 1 */
    ARGUMENT_SWITCH,
    ARGUMENT_VARIABLES,
};

struct tool_argument {
    const char *name; /* NULL ends a table */
    enum argument_type type;
    int most; /* bytes or seconds */
    bool required;
    const char *help;
};

json_t *arguments_schema(const struct tool_argument *table);
/* An argument that is null counts as absent, and is removed. */
int arguments_check(const struct tool_argument *table, json_t *arguments, struct error *error);
