/* Gathers the base profile, the workspace's trusted sysgate.ini, rules files and flags. */
#pragma once

#include "base/error.h"
#include "base/project.h"
#include "rules/profiles.h"
#include "rules/statement.h"

/* One flag that is a line of rules: --allow read=x is {"allow", "read=x"}, --base none is
 * {"base", "none"}, -r FILE is {"rules", FILE}. */
struct rule_flag {
    const char *name;
    const char *value;
};

struct rule_request {
    const char *workspace; /* as typed, or NULL for the current directory */
    const char *home;      /* of the user that the command will run as, if that is another */
    uid_t user;            /* that user's number */
    struct rule_flag *flags;
    size_t flag_count;
    bool quiet; /* say nothing of an untrusted sysgate.ini */
};

/* On success the caller owns `*out`. */
int ruleset_load(const struct rule_request *request, struct ruleset **out, struct error *error);
/* One built-in profile, with no base. Where none of its rules matches, the verdict is allow. */
int ruleset_load_alone(const struct profile *profile, const char *workspace, const char *home,
                       struct ruleset **out, struct error *error);
void ruleset_free(struct ruleset *ruleset);
/* What [env] sets the variable to, or NULL. */
const struct setting *ruleset_setting(const struct ruleset *ruleset, const char *name);
/* Whether any rule or default asks. */
bool ruleset_asks(const struct ruleset *ruleset);

/*
 * Loads the workspace's sysgate.ini, trusted or not, for a person to review. `seal` receives what
 * trust_grant() needs in order to trust exactly the bytes that were read.
 */
int ruleset_load_for_review(const char *workspace, struct ruleset **out, struct buffer *seal,
                            struct error *error);

/* The real path of the workspace, from `typed` as in struct rule_request. The caller frees it. */
int workspace_choose(const char *typed, char **out, struct error *error);
/* The path of the workspace's sysgate.ini, by which the trust list knows it. The caller frees it.
 */
char *workspace_rules_path(const char *workspace);
/* Where a new version of that file is written before it takes its place. The caller frees it. */
char *workspace_draft_path(const char *workspace);

/* Returns the kind of that name, or a negative errno with a suggestion. */
int kind_parse(const char *name, struct error *error);
/* The same for a built-in profile, with or without its "@". */
int profile_parse(const char *name, const struct profile **out, struct error *error);
