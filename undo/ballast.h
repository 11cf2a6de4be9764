/*
 * Room that an undo holds on its disks, in nameless files. Another program that is filling a disk
 * would otherwise take what the undo has counted on or has just freed, and leave it half-way with
 * no room to go on or back. So room is let go only at the moment that a step needs it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_BALLAST_FILES = 64
};

struct ballast {
    struct ballast_disk {
        int files[MOST_BALLAST_FILES]; /* one, unless the size of a file is limited */
        int64_t file_count, file_size;
        int64_t held, wanted;
        int64_t least;    /* without which the undo must not begin */
        const char *path; /* of something on the disk */
    } * disks;
    size_t count;
};

/* For the disk of `folder`. It holds nothing yet. */
void ballast_add(struct ballast *ballast, int folder, const char *path, int64_t wanted,
                 int64_t least);
/* Brings each file as near to what is wanted of it as its disk allows. */
void ballast_adjust(const struct ballast *ballast);
/* The path of a disk that no longer has the least that the undo needs, or NULL. */
const char *ballast_find_lack(const struct ballast *ballast);
/* Lets go of up to that much on each disk, until the next adjustment. False if none was left. */
bool ballast_give(const struct ballast *ballast, int64_t bytes);
void ballast_drop(struct ballast *ballast);
