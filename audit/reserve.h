/*
 * A file in the state folder that only takes up room. When the disk is full it is given up, so that
 * a run can end its log and its journal, and an undo can begin its own.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Makes it whole, if the disk has plenty of room for that. */
void reserve_fill(void);
/*
 * For a write to `fd` that found no room: frees a little, and returns whether it did. The last part
 * is given only to one that is `urgent`, since a process that fills the disk would take it all.
 */
bool reserve_draw(int fd, bool urgent);
int64_t reserve_size(void);
/* Frees all of it. */
void reserve_spend(void);
