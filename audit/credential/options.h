/* Credentials among the words of one command. */
#pragma once

#include "audit/credential/search.h"

/* Hides them. Returns whether the command reads one from its standard input. */
bool options_hide(struct search *search, const struct span *words, size_t count);
