/* A run's part in its session. In the order in which a run calls them; without one they do nothing.
 */
#pragma once

#include "supervisor/run/run.h"

/* Before the run uses anything that the session keeps. */
int session_prepare(struct run *run, struct error *error);
/* Whether `sysgate attach` seems to be waiting for the session's runs. */
bool session_is_followed(const struct run *run);
/* Once the command is confined: takes the next step's number, and what the runs share. */
int session_join(struct run *run, struct error *error);
/* Just before the command may start: waits until whoever follows the session has its questions. */
void session_await_follower(const struct run *run);
/* From then on it answers its peers, and ends with its agent. */
int session_serve(struct run *run);
/* Once it has no process left. */
void session_leave(struct run *run);
