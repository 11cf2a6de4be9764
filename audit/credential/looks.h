/* What a value looks like. Each test takes time in proportion to the value. */
#pragma once

#include "audit/scan.h"

/* Letters, digits and cases mixed as a generator mixes them, and as names seldom do. */
bool looks_generated(struct span value);
/* Letters alone, in a case that prose has. */
bool looks_like_word(struct span value);
bool looks_like_option(struct span value);
/* Starts as only a path does: "/", "./", "../" or "~/". */
bool looks_like_path(struct span value);
/* Words joined by dots, as in a host's or a file's name. */
bool looks_dotted(struct span value);
/* Several words, with an option, a path, a URL, an operator or a well-known program among them. */
bool looks_like_command(struct span value);
/* Stands for a value that is elsewhere, or for none: "$TOKEN", "{{ key }}", "env:NAME", "true". */
bool looks_like_reference(struct span value);
