/* What the `ssh` lines of [secrets] give a run, besides its agent. supervisor/ssh/ fills it in. */
#pragma once

#include "supervisor/gate/gate.h"

#define SSH_COMMITS "commits"
#define SSH_AGENT_VARIABLE "SSH_AUTH_SOCK"

enum {
    SSH_PORT = 22,
    SEEKER_SLOTS = 64,
};

struct ssh_host {
    char *rule;  /* "FILE:LINE" */
    char *typed; /* as that line has it, less the port */
    char *name;  /* and as ssh's settings have it */
    int port;
    char *known_as, *principal; /* its name in known_hosts, and in a certificate */
    bool is_known;
    char *agent; /* the socket that its IdentityAgent names, or NULL */
};

/* Only `seekers` changes once the command has started. */
struct ssh_access {
    char *commits; /* the rule of "ssh = commits", or NULL */
    char *agent;   /* the socket that IdentityAgent names for any host, or NULL */
    struct ssh_host *hosts;
    size_t host_count;
    struct buffer known_hosts; /* the text of all those files */
    struct buffer files;       /* real paths that ssh's settings name: a string list */
    struct buffer settings;    /* those of them that are settings, and get masked */
    struct buffer warnings;    /* of what was left out: a string list */
    /* Processes whose latest request to the agent was for its keys. They bear only on a notice. */
    _Atomic pid_t seekers[SEEKER_SLOTS];
};

void ssh_access_free(struct ssh_access *access);

/* These two give a value for `for_ssh` of the facts. A port below 0 is a look-up's. */
bool ssh_access_to_file(struct gate *gate, const struct facts *facts);
bool ssh_access_to_host(const struct gate *gate, const struct endpoint *endpoint);
/* Whether the program only tries the private key at `path` on its way to the agent. */
bool ssh_access_tries_key(const struct gate *gate, const char *program, const char *path);
/* Denies such a try: quietly, unless the caller has been to the agent and found nothing. */
int gate_ssh_key(struct inquiry *inquiry, const char *path);
void ssh_access_note_seeker(struct ssh_access *access, pid_t pid, bool seeks);

/* For connecting to the run's agent at `path`, which a section can keep from a process. */
int gate_ssh_agent(struct inquiry *inquiry, const char *path);
/* For a signature that the line `rule` provides for. `names` is a string list of what it goes by.
 */
int gate_sign(struct inquiry *inquiry, const struct buffer *names, const char *rule);
