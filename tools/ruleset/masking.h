/* Keeps secret values out of what is printed about the rules. */
#pragma once

#include "tools/ruleset/view.h"

/* Masks in `text` what a run's log would: a rule can hold a secret by way of ${NAME}. */
void view_mask(struct buffer *text, const struct rules *rules, bool json);
