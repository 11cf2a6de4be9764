/* Git's credential helpers: the user's, which is asked outside, and those that the run is given. */
#pragma once

#include "supervisor/secrets/vault.h"

/* Once the rules are compiled, and only for a run. What goes wrong becomes a remark. */
void vault_ask_git(struct vault *vault, const struct policy *policy);
/* Adds, as GIT_CONFIG_PARAMETERS has them, helpers that give git the placeholders. */
void vault_add_git_helpers(const struct vault *vault, struct buffer *out);
