/*
 * Makes one list of changes out of several that followed each other, as if a single run had made
 * them all. Where one list found a file otherwise than an earlier one left it, another program has
 * been at it in between, and the file is marked as shared.
 */
#pragma once

#include "undo/store/changes.h"

struct merge;

/* What a list is, beyond what it says itself. */
struct provenance {
    struct run_id run;
    bool is_undo;
    bool is_alone;      /* no other list is merged with it */
    bool is_live;       /* its end is how things stand, and no crash's leftovers */
    uint32_t as_step;   /* that all of it belongs to, or 0 to keep its own numbers */
    uint32_t only_step; /* whose changes are wanted, or 0 for all */
};

/* `whole` has a journal that is attached to some run's store, and has read nothing. */
struct merge *merge_begin(struct changes *whole);
/* Does not keep `list`. False if the whole would have too many names. */
bool merge_add(struct merge *merge, const struct changes *list,
               const struct provenance *provenance);
/* Lists the whole's changes, and frees the merge. */
void merge_end(struct merge *merge);
