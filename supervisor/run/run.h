/* One supervised run, from its rules to its end record. */
#pragma once

#include <sys/resource.h>

#include "audit/chain.h"
#include "supervisor/gate/gate.h"
#include "supervisor/guarded/held.h"
#include "supervisor/run/command.h"
#include "supervisor/run/environment.h"
#include "supervisor/run/evidence.h"
#include "supervisor/run/fast.h"
#include "supervisor/run/leftovers.h"
#include "supervisor/snapshot/options.h"

struct run_options {
    char **command;
    const char *version;
    const char *log;            /* or NULL */
    const char *result;         /* or NULL */
    const char *decider;        /* or NULL */
    const char *session;        /* its name, or NULL */
    const char *agent;          /* the process_tag() of what the run ends with, or NULL */
    const char *waiter;         /* that of the caller's parent, unless it is detached; or NULL */
    int caller;                 /* with an agent: the pipe of cli/shell_caller.h */
    const struct login *user;   /* or NULL */
    const char *tether;         /* or NULL */
    struct digest rules_digest; /* for the tether */
    struct evidence_options evidence;
    const char *stacks; /* the value of --stacks, or NULL */
    const struct rewrites *rewrites;
    struct vault *vault; /* or NULL */
    /* Adds the members of the start record that describe the rules. */
    void (*describe_rules)(struct buffer *out, const struct ruleset *ruleset);
    struct undo_options undo;
    bool steps;
    bool is_housekeeping; /* of its session, which it joins only if it has an effect */
    bool observing;
    bool fast;
    bool redact;
    bool quiet;
};

struct run {
    const struct run_options *options;
    struct gate gate;
    struct self_protection *guard; /* the gate's, which is added to until the command starts */
    struct fast_trees fast_trees;
    struct inheritance inheritance;
    char *cwd; /* or NULL */
    int wire;  /* to the keeper */
    struct environment environment;
    bool may_ask;             /* on the terminal, if there is one */
    int result_file;          /* or -1 */
    int peer_socket;          /* or -1 */
    atomic_bool has_returned; /* its caller has the status: see background.h */
    bool has_ended;           /* the keeper has said that no process is left */
    bool on_pty;
    bool foreground; /* its job had the real terminal at launch */
    int64_t started, ended;
    int status;     /* the command's, as from wait() */
    int exec_error; /* why the command never ran, or 0 */
    struct rusage usage;
    struct leftovers leftovers;
    struct held_list held; /* once it has ended */
};

/* Returns sysgate's exit status, having said whatever needs saying. */
int run_command(const struct run_options *options, const struct ruleset *ruleset,
                const struct policy *policy);
