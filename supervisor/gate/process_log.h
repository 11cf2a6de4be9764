/* What the log says of processes themselves: their parents and their ends. These are not calls. */
#pragma once

#include "supervisor/gate/gate.h"

/* After the start record, and before any call is served. */
int process_log_start(struct gate *gate);
/*
 * If this is the first record of the caller's process, adds its parent and returns true. The
 * record must then be written, and process_introduced() called.
 */
bool process_log_introduce(struct inquiry *inquiry);
