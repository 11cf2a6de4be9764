/* The cells that the tables of `runs` and `sessions` share. */
#pragma once

#include <time.h>

#include "audit/overview.h"

enum {
    WORKSPACE_WIDTH = 20
};

struct cell {
    char text[32];
};

/* When the run started, or 0 if that is not known. */
time_t run_started(const struct overview *run);
struct cell started_cell(const struct overview *run);
/* Adds the workspace, padded to its column. */
void add_workspace_cell(const struct overview *run, struct buffer *out);
/* Adds a member with a value from a record, or null if that is absent. */
void add_copied_value(struct buffer *out, const char *key, struct span value);
