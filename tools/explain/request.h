/* Puts one HTTP request to the rules. */
#pragma once

#include "tools/explain/explanation.h"

/* The words are a method and a target, or one that holds both. The target may be a URL. */
int explain_request(struct explanation *explanation, enum kind kind, char **words);
