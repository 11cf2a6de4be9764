/* A hash table that numbers (parent, name) pairs from 0: the edges of a tree of names. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define NO_ID UINT32_MAX

/* Hashed once, however many parents it is looked up under. All its spellings hash alike. */
struct name {
    const char *bytes;
    size_t length;
    uint32_t hash;
    bool simple; /* as fold_is_simple() has it */
};

struct name_record {
    uint32_t parent;
    uint32_t length;
    size_t offset;
};

struct name_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

/* A zeroed table is empty and ready. */
struct name_table {
    struct name_record *records;
    struct name_slot *slots;
    uint32_t count;
    uint32_t slot_count;
    struct buffer text;
};

enum {
    TRAIL_LENGTH = 128
};

/*
 * The start of the path that was last followed down a tree. Rules come sorted by place, so the next
 * has most of its way in common. Zeroed, it is empty.
 */
struct name_trail {
    char path[TRAIL_LENGTH];
    uint32_t ids[TRAIL_LENGTH]; /* at the end of each component */
};

/* Steps over the components of `*path` that are on the trail. Returns the last's id, or `root`. */
uint32_t name_trail_follow(const struct name_trail *trail, const char **path, uint32_t root);
/* Notes that `path`, up to `end`, leads to `id`. Each component after those followed needs this. */
void name_trail_extend(struct name_trail *trail, const char *path, const char *end, uint32_t id);

struct name name_of(const char *bytes, size_t length);
/* Takes the next component off the front of `*path`; false if there is none. */
bool name_next_component(const char **path, struct name *out);

/* The pair's number, or NO_ID. */
uint32_t name_table_find(const struct name_table *table, uint32_t parent, const struct name *name);
/* Each pair that may be a spelling of this one in turn, and then NO_ID. `*cursor` starts at 0. */
uint32_t name_table_next_alike(const struct name_table *table, uint32_t parent,
                               const struct name *name, uint32_t *cursor);
/* The pair's number; a new pair gets the table's former `count`. */
uint32_t name_table_add(struct name_table *table, uint32_t parent, const struct name *name);
void name_table_free(struct name_table *table);

/* Ends with a NUL, and is valid until the next addition. */
static inline const char *name_table_text(const struct name_table *table, uint32_t id)
{
    return table->text.data + table->records[id].offset;
}
