/* Checks a log's chain and seals, and says where and how it was broken. */
#pragma once

#include "audit/chain.h"
#include "audit/key.h"
#include "audit/reader.h"

/* The values are the exit statuses of "sysgate verify". */
enum integrity {
    LOG_INTACT = 0,
    LOG_ALTERED = 1,
    LOG_UNFINISHED = 2,
};

struct verification {
    enum integrity integrity;
    uint64_t records;     /* that were chained before any fault showed */
    struct digest digest; /* of the last of those */
    bool torn;            /* an unfinished log ends in part of a record */

    bool is_signed;
    struct public_key key; /* that the start record names */
    uint64_t sealed;       /* the last line whose signature holds, which vouches for all above */

    /* For an altered log: the first fault, as the simplest change that would explain it. */
    const char *change; /* "edited", "dropped", "forged" and the rest of docs/evidence.md */
    uint64_t line;      /* from 1 */
    uint64_t last_line; /* the same, unless a seal can only tell that it is in a range */
    char detail[256];
};

/* What the caller knows of the log from elsewhere. Each may be NULL, as may the whole. */
struct expected_seal {
    const char *digest;           /* of the last line */
    const struct public_key *key; /* without one, seals are checked against the log's own */
};

/* Fails only if reading does. */
int verify_log(struct reader *reader, const char *path, const struct expected_seal *expected,
               struct verification *out);
