/* What the log says of processes themselves: their parents and their ends. These are not calls. */
#pragma once

#include "supervisor/gate/gate.h"

/* Before any call is served. */
int process_log_prepare(struct gate *gate);
/* Records exits as they happen, and any that have happened so far. */
int process_log_follow(void);
/*
 * If this is the first record of the caller's process, adds its parent and returns true. The
 * record must then be written, and process_introduced() called.
 */
bool process_log_introduce(struct inquiry *inquiry);
