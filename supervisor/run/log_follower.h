/*
 * A thread that follows the log file and hands each line to a receiver. The file is the queue, so
 * the receiver may block or fail for as long as it likes, and the run neither waits nor grows.
 */
#pragma once

#include <pthread.h>

#include "audit/reader.h"

struct log_follower {
    /* Takes a line without its newline. Returns 0, or a negative errno. */
    int (*deliver)(struct log_follower *feed, struct span line);
    bool retries;    /* a line that failed is offered again; otherwise the feed ends there */
    int64_t idle_ms; /* log_follower_drain() waits this long with no progress, */
    int64_t most_ms; /* and this long in all, if that is not 0 */

    struct reader reader;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    uint64_t delivered;
    int64_t progressed; /* when it last did */
    int failure;
    bool draining, nudged, ended;
};

struct log_follower_outcome {
    uint64_t delivered;
    int failure; /* why not all were: the receiver's error, or -ETIME if it was too slow */
};

/* `feed` has its first four members set, and is never freed: its thread may stay blocked. */
int log_follower_start(struct log_follower *feed, const char *log, struct error *error);
/* For `deliver` to call part of the way through a long line. */
void log_follower_progress(struct log_follower *feed);
/* Waits until `count` lines are delivered. If it has to give up, the feed ends. */
struct log_follower_outcome log_follower_drain(struct log_follower *feed, uint64_t count);
