/* One connection to the run's ssh agent. */
#pragma once

#include "supervisor/ssh/agent.h"

/* Takes the socket, and serves it on a thread of its own, which at its end lowers `client_count`.
 */
int ssh_client_start(struct ssh_agent *agent, const struct thread *caller, int socket);
