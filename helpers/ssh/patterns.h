/* OpenSSH's patterns on host names, in which only "*" and "?" are special. Case does not count. */
#pragma once

#include <stdbool.h>

bool pattern_fits(const char *pattern, const char *name);
/* Whether one of the list fits, and none that has a "!" before it. Any of `separators` parts them.
 */
bool pattern_list_fits(const char *list, const char *separators, const char *name);
