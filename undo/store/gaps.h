/*
 * Saved contents with gaps where bound secrets were. No store may hold such a value, so it is
 * fetched again from where the user keeps it, and known there by its length and a keyed digest.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/cleanup.h"

/* Both are string lists. */
struct gap_filling {
    struct buffer values;
    struct buffer sources; /* the real paths of files that have them */
};

#define AUTO_GAP_FILLING CLEANUP(gap_filling_free)

void gap_filling_free(struct gap_filling *filling);

/* A file in memory: the `size` bytes of `from` less the values, and then what tells of the gaps. */
int gaps_make(int from, const struct gap_filling *filling, off_t *size);
/*
 * The file of `size` bytes that `stored` was made from. -ENOKEY if a value is in none of its
 * sources and in no variable. Adds what it has found to `filling`.
 */
int gaps_fill(int stored, off_t size, struct gap_filling *filling);

/*
 * A store lists the bound secrets that its run had, so that an undo, which has no rules, keeps them
 * out of its own. These **marks** are a string list of sources and digests, and hold no value.
 */
#define MARKS_NAME "bound"

/* With one `salt` a value has one mark, so the runs of a session do not multiply them. */
void gaps_mark(const struct gap_filling *filling, const char *salt, struct buffer *marks);
/* Adds the marked values that the file has to `filling`, with their sources. */
void gaps_recognize(int fd, const struct buffer *marks, struct gap_filling *filling);
