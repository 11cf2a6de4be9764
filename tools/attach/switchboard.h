/*
 * The questions of all of a session's runs, as if they were one run's. A thread takes the seat of
 * each run, and numbers their questions anew. A new run connects to the session's own socket, and
 * starts its command only when that connection closes, by when its seat has been taken.
 */
#pragma once

#include "base/error.h"

/*
 * Returns a connection like that to a run, past its seat, which ends when the session does. To
 * close it is to detach. -EBUSY if someone else follows the session.
 */
int switchboard_start(const char *session, struct error *error);
/* Once that is closed: waits until the session's socket is gone. */
void switchboard_stop(void);
