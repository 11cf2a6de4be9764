/* Turns what was typed after "explain KIND" into what a run would judge. */
#pragma once

#include "base/error.h"
#include "rules/endpoint.h"

/* Cuts `line` in place into words, quoted as in a shell. The caller frees the array. */
int subject_split_words(char *line, char ***out, struct error *error);
/* Parses HOST[:PORT] in place; `out` may point into `text`. */
int subject_parse_host(char *text, struct endpoint *out, struct error *error);
