/* Which process has a file open for writing. */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* Zeroed, it is ready. /proc is read once, and only if it has to be. */
struct holders {
    struct map by_file;
    bool surveyed;
    int waited; /* milliseconds in all, for writers with no name */
};

#define AUTO_HOLDERS CLEANUP(holders_free)

/* NULL if nobody has the file open for writing. Otherwise says who, and the caller frees that. */
char *holders_describe(struct holders *holders, int folder, const char *name);
void holders_free(struct holders *holders);
