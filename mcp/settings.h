/* What whoever started the server has fixed. Nothing that a client sends changes any of it. */
#pragma once

#include "audit/chain.h"
#include "mcp/words.h"

extern struct mcp_settings {
    const char *version;
    const char *workspace;
    bool in_workspace; /* the server's own directory is that already */
    const char *shell;
    const char *session;       /* of its runs */
    const char *process;       /* its own tag, if the session is to end with it; else NULL */
    struct words rule_options; /* for `run` and `explain` */
    struct words run_options;  /* for `run` alone */
    struct digest rules_digest;
    int64_t time_limit;  /* of the rules, in milliseconds, or 0 */
    size_t output_limit; /* bytes of each stream in one result */
    bool has_decider;
    bool lists_changes;
    bool reverts_failures;
} mcp_settings;
