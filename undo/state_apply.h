/* Puts a file's metadata back. */
#pragma once

#include "undo/store/state.h"

/* Gives the file the owner, attributes and mode of `wanted`, and with `times` its times. */
int state_apply(int folder, const char *name, const struct state *wanted, bool times);
/* Whether making `found` as `wanted` would give it another owner, set-id bits or capabilities. */
bool state_lends_rights(const struct state *found, const struct state *wanted);
