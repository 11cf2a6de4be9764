/*
 * How an undo gets a run that is still going to stand still. Such a run has a control socket in a
 * folder of its own, beneath the run's. Whoever connects is sent one line, and the run makes no
 * change until the connection ends:
 *
 *     paused STEP      STEP is the latest command that has changed something and not ended, or 0
 *     refused REASON
 *
 * A run of a session opens its socket and joins the session under a shared lock on a file in the
 * state folder. Whoever holds that alone therefore finds every run that could change anything.
 */
#pragma once

#define PAUSING_FOLDER "pause"
#define PAUSING_PAUSED "paused "
#define PAUSING_REFUSED "refused "

/* Waits for that lock, LOCK_SH or LOCK_EX. Returns the descriptor that holds it, or a negative. */
int pausing_lock_sessions(int operation);
