/*
 * The run's ssh agent. It has no key, and passes on to the user's own agent only what the `ssh`
 * lines of [secrets] provide for. The supervisor makes each connection to it, and so knows whose
 * that is.
 */
#pragma once

#include "supervisor/gate/ssh_access.h"
#include "supervisor/ssh/ssh_helper.h"

struct ssh_agent {
    struct gate *gate;
    char *path; /* for SSH_AUTH_SOCK; nothing listens there */
    char *node; /* the file that was made, so that the path passes for a socket */
    /* These are O_PATH descriptors for the user's agents: the usual one, and one for each host. */
    int usual, *by_host;
    struct ssh_helper helper;
    atomic_uint client_count;

    pthread_mutex_t lock; /* for the rest */
    int listener, pin;    /* its socket has no name, and is reached through the pin alone */
    struct map sessions;  /* that have been bound */
};

/* Sets the gate's `ssh_agent`, for its `ssh`, and hides the user's own agents from the run. */
int ssh_agent_start(struct gate *gate, struct self_protection *guard, bool quiet,
                    struct error *error);
/* Connects the caller's socket to it. */
int ssh_agent_connect(struct ssh_agent *agent, struct inquiry *inquiry, int socket);
/* The agent may be NULL. */
void ssh_agent_stop(struct ssh_agent *agent);
