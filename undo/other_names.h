/*
 * The ledger knows only the names that the run used. Where a file that must be made again had other
 * names, the workspace is searched for one, so that the two can be one file again.
 */
#pragma once

#include "base/buffer.h"
#include "undo/plan.h"

struct stray {
    const struct item *item;
    bool usable;         /* nobody has changed it since the run */
    struct buffer paths; /* each with its NUL */
};

struct other_names {
    const struct undo_plan *plan;
    struct map by_inode;
    bool any_usable;
};

/* In this order. Judging comes before the undo changes any ctime, and finding after its moves. */
void other_names_want(struct other_names *strays, const struct item *item);
void other_names_judge(struct other_names *strays);
void other_names_find(struct other_names *strays);
/* NULL if there is none. */
const char *other_names_path(const struct other_names *strays, const struct item *item);
void other_names_free(struct other_names *strays);
