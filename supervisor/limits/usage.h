/*
 * The limits in force, which of them have been hit, and what the run has used. The supervisor and
 * the keeper share it, and any thread of either may use it. The command loses it at its exec.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "rules/statement.h"

enum {
    /* How often a limit is measured that the kernel does not hold by itself. */
    SAMPLE_MILLISECONDS = 10,
    /* From TERM to KILL, when the time is up. */
    GRACE_MILLISECONDS = 2000,
};

struct tally {
    atomic_llong peak_memory; /* bytes, like the next two */
    atomic_llong written;
    atomic_llong tmpfs_growth;
    atomic_llong processes;
};

/* Before the keeper is forked, and before anything else here. */
int usage_open(const struct ruleset *ruleset);
/* In the unit of the ruleset; 0 if it is not set. */
int64_t usage_limit(enum limit limit);
/* When the time is up, by clock_milliseconds(); INT64_MAX if never. */
int64_t usage_deadline(void);
struct tally *usage_tally(void);

/* Notes that the run has met the limit, if that is set, and wakes the keeper to act on it. */
void usage_hit(enum limit limit);
/* An eventfd, for the keeper. */
int usage_bell(void);
/* A bit for each limit that has been hit. */
unsigned usage_hits(void);
/* The limit that ended the run, or else the first that was hit, or else LIMIT_COUNT. */
enum limit usage_outcome(void);
/* Whether the run is to be killed now, with no grace. */
bool usage_is_halted(void);

/* The exit status of a run that the limit has ended; 0 for one that only makes a call fail. */
int limit_exit_status(enum limit limit);
/* What came of hitting it, in words. */
const char *limit_consequence(enum limit limit);
