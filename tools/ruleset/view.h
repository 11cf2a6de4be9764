/* Opens and shows rules, for the commands that are about them. */
#pragma once

#include "audit/chain.h"
#include "rules/load.h"
#include "rules/policy.h"
#include "rules/rewrite.h"

struct rules {
    struct ruleset *ruleset;
    struct policy *policy;
    struct rewrites *rewrites;
    struct vault *vault; /* or NULL */
};

#define AUTO_RULES CLEANUP(view_close)

int view_open(const struct rule_request *request, struct rules *rules, struct error *error);
/* Fails if a secret that a run needs is not there. Says what else is wrong with [secrets]. */
int view_require_secrets(const struct rules *rules, bool quiet, struct error *error);
void view_close(struct rules *rules);

/* Adds the names of the files and profiles, as a list in a sentence or as the array "sources". */
void view_sources(struct buffer *out, const struct ruleset *ruleset);
void view_sources_json(struct buffer *out, const struct ruleset *ruleset);

/* Adds the rules in the syntax of a rules file, source by source, each with its line. */
void view_ruleset(struct buffer *out, const struct ruleset *ruleset, bool with_built_in);
/* Adds the same as the array "rules". */
void view_ruleset_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in);
/* A hash of the workspace and the rules, but for the time limit, which each MCP call sets. */
struct digest view_digest(const struct ruleset *ruleset);
/* The rules, and after them the defaults. */
const struct statement *view_statement_at(const struct ruleset *ruleset, size_t index);
/* Adds the limit's value, if it has one that is to be shown. */
bool view_limit(struct buffer *value, const struct ruleset *ruleset, enum limit limit,
                bool with_built_in);
const char *view_section(const struct statement *statement);
/* Adds "FILE:LINE". */
void view_place(struct buffer *out, const struct ruleset *ruleset,
                const struct statement *statement);

/* Writes `text` to standard output, and returns `status` or, having said why, a failure. */
int view_print(const struct buffer *text, int status);

/* Says which sysgate.ini further up, if any, no longer holds now that the folder's is trusted. */
void view_mention_outer_rules(const char *folder);
