/*
 * Some tools keep one folder for each user in the temp folder, and fail if they cannot write there.
 * Where such a folder is another program's, the run gets a TMPDIR of its project's own instead.
 */
#pragma once

#include "supervisor/gate/gate.h"
#include "supervisor/run/environment.h"

/* Changes TMPDIR and TMUX_TMPDIR in `environment`, if need be. */
void own_tmpdir_provide(const struct gate *gate, struct environment *environment);
