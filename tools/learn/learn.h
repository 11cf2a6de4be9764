/* Turns what runs needed into a few rules. Memory follows the distinct subjects that lack one. */
#pragma once

#include "tools/learn/need.h"

enum {
    MOST_SUBJECTS = 500000
};

/* One line of the result. */
struct learned_rule {
    enum kind kind;
    char *pattern;
    char *withheld;      /* why a person has to decide on it; NULL for a rule to use */
    const char *note;    /* why it is wider than what was seen, or NULL */
    const char *program; /* one that needed it */
    size_t subjects;
    unsigned marks;    /* of the key */
    const char *under; /* of the section that objects; `withheld` then tells what would lift that */
};

struct learned_rules {
    struct learned_rule *items; /* by kind and pattern, then the withheld, and variables last */
    size_t count;
    uint64_t left_out; /* needs past MOST_SUBJECTS, or that no pattern can name */
};

struct learner;

#define AUTO_LEARNER CLEANUP(learner_free)

/* Learns what the policy does not allow. Both arguments must outlive the learner. */
int learner_create(const struct ruleset *ruleset, const struct policy *policy, struct learner **out,
                   struct error *error);
void learner_take(struct learner *learner, const struct need *need);
/* Call once. The result belongs to the learner. */
const struct learned_rules *learner_finish(struct learner *learner);
void learner_free(struct learner **pointer);
