/* The state of a merge of lists of changes (see merge.h), for the files that carry it out. */
#pragma once

#include "base/memory.h"
#include "undo/store/merge.h"

/* What is known of a file's content. */
struct sameness {
    const struct item *known; /* whose old content it is known to have or to lack, or NULL */
    bool same;
    struct storage kept;
};

/* A file or folder, as the lists so far have left it under all its names. */
struct merged_file {
    struct state state;
    struct item *item; /* NULL for a file that was made along the way */
    struct slot *home; /* where that item was first seen */
    size_t names;
    struct sameness content;
    char *staged;
    int64_t linked_us; /* until then, it may have been changed by a name that is gone */
    struct merged_file *next;
};

/* Beside each slot of the whole. */
struct merged_name {
    struct merged_file *file; /* NULL if it is empty */
    struct merged_file *first;
    int64_t unsure_us; /* a crashed run had it last, and was alive until then; or 0 */
};

struct merge {
    struct changes *whole;
    struct ledger *ledger;
    struct merged_name *places; /* by id, from 1 */
    struct merged_file *files;
    struct map identities; /* inode, birth and type to file, for all but folders */
    struct map tainted;    /* the size and time of each content that holds another program's work */
    uint32_t only_step;
    size_t list_count;

    /* Of the list at hand. */
    const struct changes *list;
    const struct provenance *provenance;
    int64_t ended_us;
    struct merged_file **counterparts; /* by the id of its item */
};

static inline struct merged_name *place_of(const struct merge *merge, const struct slot *slot)
{
    return &merge->places[slot->id - 1];
}

static inline void set_text(char **field, const char *text)
{
    char *copy = text ? must_copy(text) : NULL;

    free(*field);
    *field = copy;
}
