/*
 * Remembers values without keeping them: only a keyed fingerprint and a length of each, in tables
 * of a fixed size. Any thread may add and look at once.
 */
#pragma once

#include "audit/scan.h"

enum {
    SEEN_SHORTEST = 6,
    SEEN_LONGEST = 4096,
};

struct seen;

struct seen *seen_create(void);
void seen_free(struct seen *seen);
/* Where a table's row is full, an older value is forgotten. */
void seen_add(struct seen *seen, struct span value);
bool seen_is_empty(const struct seen *seen);
bool seen_has(const struct seen *seen, struct span value);
/* Calls `found` for each place in `text` where a value starts, in order, with the longest. */
void seen_find(const struct seen *seen, struct span text,
               void (*found)(struct span value, void *context), void *context);
