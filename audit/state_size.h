/*
 * Notices when the state folder has grown large. Measuring it takes a look at every file, so that
 * is done only once its disk has filled by enough for the folder to have passed the mark.
 */
#pragma once

#include <stdint.h>

/* Its size, if that is over 5G and has not been returned within a day; else 0. */
uint64_t state_size_to_report(void);
/* For bytes that have joined it without filling the disk, as a file does that is saved by link. */
void state_size_add(int64_t bytes);
