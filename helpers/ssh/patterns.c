/* OpenSSH's patterns on host names. */
#include "helpers/ssh/patterns.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

/* After a mismatch, only the latest "*" need take one more character. */
bool pattern_fits(const char *pattern, const char *name)
{
    const char *after_star = NULL, *taken = NULL;

    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            taken = name;
        } else if (*pattern == '?' ||
                   tolower((unsigned char)*pattern) == tolower((unsigned char)*name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++taken;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool pattern_list_fits(const char *list, const char *separators, const char *name)
{
    AUTO_FREE char *copy = must_copy(list);
    bool fits = false;

    for (char *rest = copy, *pattern; (pattern = strsep(&rest, separators));) {
        if (*pattern == '!' && pattern_fits(pattern + 1, name))
            return false;
        fits |= *pattern != '!' && pattern_fits(pattern, name);
    }
    return fits;
}
