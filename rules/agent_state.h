/* An agent's own state, such as its transcripts: what the allows with the mark `state` name. */
#pragma once

#include "rules/policy.h"

struct agent_state;

/* NULL if the rules name none. It lasts as long as the process, and so must the ruleset. */
struct agent_state *agent_state_compile(const struct ruleset *ruleset);
/* `state` may be NULL. `path` is real and absolute. */
bool agent_state_holds(const struct agent_state *state, const char *path);
/* Whether the folder is on the way to some of it, as ~/.claude is. */
bool agent_state_lies_in(const struct agent_state *state, const char *folder);
