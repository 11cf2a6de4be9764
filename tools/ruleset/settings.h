/* Shows [env], and keeps secret values out of what is printed about the rules. */
#pragma once

#include "tools/ruleset/view.h"

/* Adds the section's lines to the array "rules", each with a mask for its value. */
void view_settings_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in);
/* Masks in `text` what a run's log would: a rule can hold a secret by way of ${NAME}. */
void view_mask(struct buffer *text, const struct rules *rules, bool json);
