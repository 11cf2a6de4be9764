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

struct strays {
    const struct undo_plan *plan;
    struct map by_inode;
    bool any_usable;
};

/* In this order. Judging comes before the undo changes any ctime, and finding after its moves. */
void strays_want(struct strays *strays, const struct item *item);
void strays_judge(struct strays *strays);
void strays_find(struct strays *strays);
/* NULL if there is none. */
const char *strays_path(const struct strays *strays, const struct item *item);
void strays_free(struct strays *strays);
