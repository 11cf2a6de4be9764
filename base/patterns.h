/* Lists of shell patterns that are written in the code. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

/* The list ends with NULL. */
static inline bool matches_any(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}
