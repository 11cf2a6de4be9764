/*
 * What runs have done to folders, kept for later runs. Each command of an agent may be a run of its
 * own, so what one may not do at once it must not be able to do in steps. Nothing is ever
 * forgotten, and a folder may seem to have a mark that it was never given.
 */
#pragma once

#include <stdbool.h>

enum past_mark {
    PAST_EMPTIED, /* something was taken out of it */
    PAST_MOVED,
    PAST_VIRTUALENV,
    PAST_CLONE,
    PAST_ABOVE_CLONE,
};

void past_note(enum past_mark mark, const char *folder);
bool past_has(enum past_mark mark, const char *folder);
/* The same for the folder or any above it, up to and without `stop` if that is one of them. */
bool past_has_above(enum past_mark mark, const char *folder, const char *stop);
