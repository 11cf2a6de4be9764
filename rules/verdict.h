/* The vocabulary of rules: kinds, verdicts, and the ruling that ties a verdict to its rule. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum kind {
    KIND_READ,
    KIND_WRITE,
    KIND_EXEC,
    KIND_CONNECT,
    KIND_LISTEN,
    KIND_DELETE,
    KIND_COMMAND,
    KIND_ENV,
    KIND_SYSCALL,
    KIND_REQUEST,
    KIND_SIGN,
    KIND_COUNT,
};

/* In order of strictness. */
enum verdict {
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_DENY,
};

struct statement;

/* The denies that go by what is in a file. They have no say in a verdict, which goes by its path.
 */
struct cover {
    const struct statement *mask, *keys; /* each may be NULL */
};

struct ruling {
    enum verdict verdict;
    enum kind kind;   /* of the deciding rule: a read deny may decide a write */
    const char *rule; /* "FILE:LINE"; lives as long as the policy */
    bool by_default;  /* no rule matched, and `rule` is the line of the kind's default */
    bool built_in;    /* the line is in a built-in profile */
    bool quiet;       /* a routine probe, which deserves no notice and no question */
    uint32_t depth;   /* how much of the subject the line pins down: for a path, components */
    struct cover cover;
    /* The rest is for policy_remedy(). */
    bool on_the_way;                   /* the rule guards something beneath the subject */
    bool needs_allow;                  /* an exception to the rule would not be enough */
    const struct statement *statement; /* the line itself, or NULL if no line decided */
};

static inline bool kind_takes_path(enum kind kind)
{
    return kind == KIND_READ || kind == KIND_WRITE || kind == KIND_EXEC || kind == KIND_DELETE;
}

/* The subject is one name, and is settled before the run starts, so nobody can be asked. */
static inline bool kind_goes_by_name(enum kind kind)
{
    return kind == KIND_ENV || kind == KIND_SYSCALL;
}

/* A request that no rule matches is judged as its connection is, and a signature by [secrets]. */
static inline bool kind_has_default(enum kind kind)
{
    return kind != KIND_REQUEST && kind != KIND_SIGN;
}

const char *kind_name(enum kind kind);
const char *verdict_name(enum verdict verdict);
