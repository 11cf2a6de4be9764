/*
 * The processes of the run, as /proc shows them. Those outside it are remembered, so that a count
 * costs little more than the run is large. One thread at a time may use it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* It keeps its address from one census to the next, for as long as the process is there. */
struct census_member {
    pid_t pid, ppid;
    char state;
    int64_t threads;
    int64_t mapped, resident; /* only to be compared */
    int64_t cpu_time;         /* its own, in nanoseconds */
    int64_t recent_cpu_time;  /* the part of that since the census before */

    /* The throttle's. */
    unsigned hold;         /* 0, or how late among those held it was stopped */
    unsigned held_samples; /* how many censuses have found it held */
};

struct census {
    struct census_member **members;
    size_t count;
    int64_t threads;
    int64_t cpu_time; /* of the whole run so far, if the keeper takes the census */
    int64_t seen;     /* how many processes there have been in any census */
};

const struct census *census_take(void);
/* In the latest census, or NULL. */
struct census_member *census_find(pid_t pid);
void census_each_thread(const struct census_member *member, void (*visit)(pid_t tid, void *context),
                        void *context);
/* Reads a file of the process's folder in /proc, through a thread that is still alive. */
int census_read(const struct census_member *member, const char *name, struct buffer *out);
/* The same for opening one. */
int census_open(const struct census_member *member, const char *name, int flags);
void census_signal(const struct census *taken, int signal_number);
/* Nanoseconds that the processes used which the caller has reaped. */
int64_t census_reaped_time(void);
