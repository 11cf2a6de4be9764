/* Chooses what to remove from the state folder: old runs, and what crashed runs left behind. */
#pragma once

#include <stdint.h>

#include "audit/store.h"

#define GARBAGE_NO_LIMIT INT64_MAX

struct garbage_limits {
    int64_t milliseconds;        /* since a run last wrote to its log */
    int64_t bytes;               /* for all finished runs together, but the latest */
    int64_t spared_milliseconds; /* a run that is more recent is not removed for its size */
};

enum run_fate {
    FATE_KEPT,
    FATE_LIVE,
    FATE_TOO_OLD,
    FATE_NO_ROOM,
    FATE_LEFT_OVER,
    FATE_ORPHANED,
    FATE_EMPTIED, /* a session with no run left */
};

struct stored {
    char *path;
    bool is_run; /* or else a scratch folder */
    bool recent;
    char *project; /* if it is that project's package caches; else NULL */
    bool is_empty; /* of those: no run has stored a file there */
    uint64_t bytes;
    enum run_fate fate;
};

/* Runs come first, the oldest first. */
struct stored_runs {
    struct stored *items;
    size_t count;
};

#define AUTO_SURVEY CLEANUP(survey_free)

/* Changes nothing. `*out` starts zeroed. */
int garbage_survey(const struct garbage_limits *limits, struct stored_runs *out,
                   struct error *error);
void survey_free(struct stored_runs *survey);
