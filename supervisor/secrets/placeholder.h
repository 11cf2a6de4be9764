/* What a run is given in the place of a bound secret. */
#pragma once

#include <stddef.h>

/*
 * Random text with the length and shape of `value`, and of its bytes only those that every token
 * of its kind has. The caller frees it.
 */
char *placeholder_make(const char *value);
/* How many of the first bytes it keeps whatever the rest is. */
size_t placeholder_prefix_length(const char *value);
