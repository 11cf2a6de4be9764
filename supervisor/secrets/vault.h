/*
 * The run's table of bound secrets: each real value, the placeholder that the run has for it, and
 * where it may go. The table only grows, and an entry never changes or moves, so its length tells
 * whether a copy is up to date. Any thread may call these. A NULL vault is an empty one.
 */
#pragma once

#include "rules/bindings.h"
#include "rules/policy.h"

enum {
    SHORTEST_SECRET = 6,
    SHORTEST_DISTINCT = 12,
    LONGEST_SECRET = 8192,
    MOST_SECRETS = 1024, /* with those that refreshes have replaced */
};

/* Which member of an OAuth token response renews a secret. */
enum token_role {
    TOKEN_ACCESS,
    TOKEN_REFRESH, /* the one secret that goes in a body, and only to `refresh_path` */
    TOKEN_ID,
    TOKEN_ROLE_COUNT,
    TOKEN_STATIC = TOKEN_ROLE_COUNT,
};

struct bound_secret {
    const char *name;        /* for records: "GITHUB_TOKEN", or "~/.npmrc" */
    const char *value;       /* as a server wants it, before any Basic or URL encoding */
    const char *placeholder; /* as long as the value; neither has a control character */
    const struct bound_host *hosts;
    size_t host_count;
    enum token_role role;
    const char *refresh_path; /* with TOKEN_REFRESH: that of the token endpoint; else NULL */
    const struct binding *binding;
    const char *variable; /* that it was taken from, or NULL */
    const char *file;     /* the real path of the file that it was taken from, or NULL */
};

/* A value for each role, or NULL. */
struct tokens {
    const char *of[TOKEN_ROLE_COUNT];
};

/* What is wrong with a line. */
struct vault_remark {
    char *rule, *text;
    bool is_fatal; /* to a run */
};

struct vault;
struct credential;

/* Whether a run has put the credential in the file at the real path, or has chosen its hosts. */
typedef bool planting_test(const char *path, const struct credential *credential);

/*
 * Reads the secrets of the ruleset's lines, and adds to it the hosts that their files name, so it
 * comes before compiling. NULL if there is no such line. The ruleset must outlive the vault.
 */
struct vault *vault_open(struct ruleset *ruleset, planting_test *was_planted);
/* NULL after the last. */
const struct vault_remark *vault_remark_at(const struct vault *vault, size_t index);
void vault_free(struct vault *vault);

size_t vault_count(const struct vault *vault);
/* Entries may share a value, and then they share its placeholder. */
const struct bound_secret *vault_at(const struct vault *vault, size_t index);
/*
 * The entry whose value is to be sent for this one's placeholder: itself, or the latest that has
 * replaced it. The value of a replaced entry is still to be kept from the run.
 */
const struct bound_secret *vault_current(const struct vault *vault,
                                         const struct bound_secret *secret);
/* The value as its file or variable spells it; and what the run has in that variable. */
const char *vault_written(const struct bound_secret *secret);
const char *vault_assigned(const struct bound_secret *secret);
bool vault_has_variable(const struct vault *vault, const char *name);
/*
 * Turns the values in the bytes into their placeholders, and returns whether there were any. A
 * short one could be there by chance, so it counts only if it is all that there is.
 */
bool vault_hide(const struct vault *vault, char *bytes, size_t length);
/* The same for memory in which the vault itself may lie. After that, it has no value left. */
void vault_wipe(const struct vault *vault, char *bytes, size_t length);
/* Has `grown` called, with no lock held, before the run can learn the placeholder of a new entry.
 */
void vault_watch(struct vault *vault, void (*grown)(void *context), void *context);

/*
 * What the sections that a caller is `under` say of its using the secret. They take it away by
 * denying its variable, or the reading of its file. Anything but an allow is a refusal.
 */
struct ruling vault_judge(const struct policy *policy, const struct bound_secret *secret,
                          uint64_t under);

/* Before a refresh is sent: takes in what another run, or a native agent, has put in the file. */
void vault_reread(struct vault *vault, const struct bound_secret *secret);
/*
 * A refresh with `secret` has given these tokens, for `lifetime` seconds or 0 if it did not say.
 * Replaces the entries, updates the real file in one step, and sets the new placeholders, which
 * last as long as the vault. If only the file could not be written, it says so and succeeds.
 */
int vault_renew(struct vault *vault, const struct bound_secret *secret, const struct tokens *values,
                int64_t lifetime, struct tokens *placeholders, struct error *error);
