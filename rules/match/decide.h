/* From the rules that match a subject, of whatever family, to the ruling. */
#pragma once

#include "rules/match/compiled.h"

enum {
    MOST_MATCHES = 512
};

/* Stands in for "FILE:LINE" in the denial of a subject that more rules match than there is room
 * for. */
extern const char TOO_MANY_MATCHES[];

struct match {
    const struct rule_entry *entry;
    /* How much of the subject the pattern pins down: components, words, labels or address bits. */
    uint32_t depth;
};

/* The rules and exceptions that match one subject and bear on one kind. */
struct matches {
    enum kind kind;
    bool overflowed;
    bool any_exception;
    bool lifted; /* as in struct path_subject */
    size_t count;
    struct match items[MOST_MATCHES];
};

void matches_start(struct matches *matches, enum kind kind);
/* Leaves out an entry that is no rule or does not bear on the kind. */
void matches_add(struct matches *matches, const struct rule_entry *entry, uint32_t depth);
/* Adds the entries that the walk has hit, but for those that `keep` (which may be NULL) refuses. */
void matches_add_hits(struct matches *matches, const struct policy *policy,
                      const struct trie_walk *walk,
                      bool (*keep)(const struct match *match, const void *context),
                      const void *context);
bool matches_except(const struct matches *matches, const struct rule_entry *rule);

/* With `alias`, allows only lift, and if no deny or ask is left the verdict is allow. */
struct ruling decide(const struct policy *policy, const struct matches *matches, bool alias);
