/* Git checks a path when it adds one to an index, and writes to any that it reads from one. */
#pragma once

#include "helpers/history/cursor.h"

/* A path in the index that leads out of the work tree or into a git folder, or NULL. Free it. */
char *index_find_stray_path(struct bytes index);
