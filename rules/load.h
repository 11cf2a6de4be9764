/* Gathers the base, the machine's, the user's and the project's files, -r files and flags. */
#pragma once

#include "base/error.h"
#include "base/project.h"
#include "rules/profiles.h"
#include "rules/statement.h"
#include "rules/trust.h"

/* Rules files, with colons between them, that are read ahead of those of -r. */
#define RULES_VARIABLE "SYSGATE_RULES"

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
    bool quiet;         /* say nothing of an untrusted sysgate.ini */
    bool keeps_secrets; /* include @secrets if the base lacks those denies */
};

/* On success the caller owns `*out`. */
int ruleset_load(const struct rule_request *request, struct ruleset **out, struct error *error);
/* One built-in profile, with no base. Where none of its rules matches, the verdict is allow. */
int ruleset_load_alone(const struct profile *profile, const char *workspace, const char *home,
                       struct ruleset **out, struct error *error);
void ruleset_free(struct ruleset *ruleset);
/* What [env] sets the variable to, or NULL. */
const struct setting *ruleset_setting(const struct ruleset *ruleset, const char *name);
bool ruleset_has_profile(const struct ruleset *ruleset, const char *name);
/* Whether any rule or default asks. */
bool ruleset_asks(const struct ruleset *ruleset);

/* Loads the sysgate.ini in `folder`, trusted or not, and the base, for a person to review. */
int ruleset_load_for_review(const char *folder, struct ruleset **out, struct trust_version *version,
                            struct error *error);

/* The real path of the workspace, from `typed` as in struct rule_request. The caller frees it. */
int workspace_choose(const char *typed, char **out, struct error *error);

/* The caller frees each of these. */

/* The path of the folder's sysgate.ini, by which the trust list knows it. */
char *workspace_rules_path(const char *folder);
/* The nearest folder, from the workspace up, that has a sysgate.ini or is trusted to; or NULL. */
char *workspace_nearest_rules(const char *workspace);
/* The file of another work tree as whose copy the folder's sysgate.ini is trusted, or NULL. */
char *workspace_trusted_twin(const char *folder);
/* Where a new version of a rules file is written before it takes its place. */
char *rules_draft_path(const char *named);

/* Returns the kind of that name, or a negative errno with a suggestion. */
int kind_parse(const char *name, struct error *error);
/* The same for a built-in profile, with or without its "@". */
int profile_parse(const char *name, const struct profile **out, struct error *error);
