/*
 * Copies and compares the bytes of regular files. Holes are neither read nor written, and the
 * thread's pace may cut the work short.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fills the empty file `to` from `from`, by reflink if it can. Returns the size. */
int64_t content_copy(int from, int to);
/* The same, but -ENOSPC for a copy that would leave the disk too little for other work. */
int64_t content_save(int from, int to);
/* Gives `to` the bytes of `from` in place of its own. It takes the room for them first. */
int content_overwrite(int from, int to);
/* False too if either is a negative errno, or cannot be read, or if the work was cut short. */
bool content_same(int a, int b);
/* Whether no other descriptor or mapping of the file exists, in any process. O_PATH is not seen. */
bool content_is_unshared(int fd);
