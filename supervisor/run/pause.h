/* Lets an undo outside the run hold it still; see undo/store/pausing.h. */
#pragma once

#include "supervisor/snapshot/saver.h"

/* Before the command starts. If it fails, the run is whole but cannot be rewound until it ends. */
void pause_listen(const char *run_folder, bool in_session);
/* Once threads may start, and the run is listed in its session. */
void pause_serve(struct saver *saver);
/* Harmless if there is no socket. */
void pause_close(void);
