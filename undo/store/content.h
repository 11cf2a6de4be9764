/*
 * Copies and compares the bytes of regular files. Holes are neither read nor written, and the
 * thread's pace may cut the work short.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct range {
    off_t start, end;
};

/* The first data at or after `at`; empty, at `size`, if there is none. Unsure, it says data. */
struct range content_data_from(int fd, off_t at, off_t size);
/* To the same place in `to`. */
int content_copy_range(int from, int to, struct range range);

/* Fills the empty file `to` from `from`, by reflink if it can. Returns the size. */
int64_t content_copy(int from, int to);
/* The same, but -ENOSPC for a copy that would leave the disk too little for other work. */
int64_t content_save(int from, int to);
/* False too if either is a negative errno, or cannot be read, or if the work was cut short. */
bool content_same(int a, int b);
/* Whether `whole` begins with the first `size` bytes of `start`. */
bool content_starts_alike(int start, int whole, off_t size);
/* Whether no other descriptor or mapping of the file exists, in any process. O_PATH is not seen. */
bool content_is_unshared(int fd);
