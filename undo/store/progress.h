/*
 * Work on files that can take long. Whoever starts it says when it must be given up, and what to
 * call it while it lasts; the loops that do it, however deep, only ask whether to go on.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct progress_meter {
    const char *doing;            /* shown every second with the bytes so far; or NULL */
    bool (*halts)(void *context); /* or NULL */
    void *context;

    int64_t bytes, files, shown_at;
    int64_t asked_at; /* the count of bytes at which `halts` was last asked */
    bool halted;
    struct progress_meter *outer;
};

/* Holds this thread to a pace, given by its first members, until the end of the scope. */
#define PACED(...)                                                  \
    CLEANUP(pace_end) struct progress_meter paced_ = {__VA_ARGS__}; \
    pace_begin(&paced_)

void pace_begin(struct progress_meter *pace);
void pace_end(const struct progress_meter *pace);

/* Counts bytes that are about to be read. False if the work is to be given up. */
bool pace_allows(int64_t bytes);
/* Counts a file that has been looked at, in work that is never given up. */
void pace_count_file(void);
