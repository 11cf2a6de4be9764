/* The inside of a policy: what compiling builds and judging reads. */
#pragma once

#include "rules/match/host.h"
#include "rules/match/trie.h"
#include "rules/policy.h"

/* What a pattern goes by. The first few have a trie each. */
enum family {
    FAMILY_PATH, /* files and unix sockets */
    FAMILY_COMMAND,
    FAMILY_HOST_NAME, /* by labels, the last one first */
    FAMILY_ABSTRACT,
    FAMILY_NAME, /* of a variable or a system call */
    FAMILY_REQUEST,
    FAMILY_NETWORK,
    FAMILY_ANY_HOST,
};

enum {
    TRIE_COUNT = FAMILY_NETWORK
};

enum entry_role {
    ROLE_RULE,
    ROLE_HOME,     /* no rule, but the place where an allow with MARK_TEMP stops */
    ROLE_WRITABLE, /* no rule, but a place to which links might extend an allow on writing */
};

/* One form of one statement, in one spelling. */
struct rule_entry {
    const struct statement *statement; /* NULL for ROLE_HOME */
    uint32_t node;
    uint32_t next;    /* at the same node, or NO_ID */
    uint32_t request; /* which of the policy's, in that family */
    struct ports ports;
    enum entry_role role : 8;
    enum family family : 8;
    bool built_in;
    bool untrusted;
    bool outright;
    bool directory_only;
    bool leaf_only;    /* covers nothing beneath what it names */
    bool look_up_only; /* the name "localhost", which says nothing of any address */
};

/* Rules that no trie holds: address ranges, and "*". */
struct network_rule {
    struct network network;
    uint32_t entry;
};

struct request_rule {
    const struct statement *statement;
    struct host_pattern host;
};

/* A deny or ask on writing that lies beneath a node: one stands for all of its scope. */
struct guard {
    uint32_t entry;
    uint32_t next;
};

struct policy {
    const struct ruleset *ruleset;
    struct compiled_under *unders; /* one for each of the ruleset's */
    uint64_t under_bit;            /* see policy_under_bit() */
    const struct policy *main;     /* in one of those, the policy that it narrows; else NULL */
    bool follows_settings;
    bool has_errands;
    char *real_home; /* may be NULL */
    struct trie tries[TRIE_COUNT];
    struct rule_entry *entries;
    uint32_t entry_count;
    struct network_rule *networks;
    size_t network_count;
    struct guard *guards;
    uint32_t guard_count;
    uint32_t *first_guard; /* for each node of the path trie, or NO_ID */
    const char **labels;   /* "FILE:LINE" for each rule, and then for each default */
    char *label_text;
    struct policy_warning *link_warnings;
    size_t link_warning_count;
    char **followed_links; /* by denies and asks */
    size_t followed_link_count;
    struct request_rule *requests;
    size_t request_count;
    bool has_requests; /* itself, or in a section under a command */
    struct cache *caches;
    size_t cache_count;
};

/* A policy of just the statements that are `under` that command. It borrows from `main`. */
int policy_compile_under(const struct policy *main, const struct ruleset *ruleset,
                         const char *under, struct policy **out, struct error *error);

/* An entry for `statement` that is outright in nothing and holds on every port. */
struct rule_entry entry_for(const struct policy *policy, const struct statement *statement,
                            enum family family);
/* Keeps a copy of the entry, at `node` if its family has a trie, and returns its number. */
uint32_t entry_add(struct policy *policy, const struct rule_entry *entry, uint32_t node);
/* Adds the entry where the form ends. Fails once the policy is too large. */
int entry_add_form(struct policy *policy, const struct rule_entry *entry, struct form form,
                   struct error *error);

int policy_add_request(struct policy *policy, const struct statement *statement,
                       struct error *error);
/* Whether a connect rule with this pattern, in the statement's section, would match. */
bool host_pattern_fits(const struct host_pattern *host, const struct statement *statement,
                       const struct endpoint *endpoint);

/* Whether the exception's scope takes in the rule. */
bool entry_excepts(const struct rule_entry *exception, const struct rule_entry *rule);
/* An order that does not depend on where statements stand, unless they say the same. */
bool statement_precedes(const struct policy *policy, const struct statement *a,
                        const struct statement *b);

static inline bool entry_is_users(const struct rule_entry *entry)
{
    return !entry->built_in && !entry->untrusted;
}

/* An allow, or an exception to a deny or ask: something that lets more through. */
static inline bool statement_loosens(const struct statement *statement)
{
    return (statement->verdict == VERDICT_ALLOW) != statement->exception;
}

static inline bool statement_covers(const struct statement *statement)
{
    return statement->marks & MARK_COVERS && statement->verdict == VERDICT_DENY;
}

/* Whether the statement has a say in an attempt of this kind. */
static inline bool statement_bears_on(const struct statement *statement, enum kind kind)
{
    if (statement->kind == kind)
        return true;
    if (statement->verdict == VERDICT_ALLOW)
        return kind == KIND_READ && (statement->kind == KIND_WRITE || statement->kind == KIND_EXEC);
    return statement->kind == KIND_READ && (kind == KIND_WRITE || kind == KIND_EXEC);
}
