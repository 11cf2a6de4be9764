/*
 * What runs have done to folders, kept for later runs. Each command of an agent may be a run of its
 * own, so what one may not do at once it must not be able to do in steps. Nothing is ever
 * forgotten, and a folder may seem to have a mark that it was never given.
 */
#pragma once

#include <stdbool.h>

enum {
    DEEPEST_MARK = 40 /* components; a folder that lies deeper is given none */
};

enum folder_mark {
    MARK_EMPTIED, /* something was taken out of it */
    MARK_MOVED,
    MARK_VIRTUALENV,
    MARK_CLONE,
    MARK_ABOVE_CLONE,
};

void folder_mark_add(enum folder_mark mark, const char *folder);
bool folder_is_marked(enum folder_mark mark, const char *folder);
/* The same for the folder or any above it, up to and without `stop` if that is one of them. */
bool folder_is_marked_above(enum folder_mark mark, const char *folder, const char *stop);
