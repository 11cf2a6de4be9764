/* Reads what /proc says of a thread. `proc` is a descriptor of its folder there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "supervisor/tracee/identity.h"

struct status {
    char state;
    pid_t pid; /* of the process */
    pid_t ppid;
    mode_t umask;
    unsigned threads;
    uint64_t own_signals, shared_signals; /* pending and not blocked */
};

/* With an `identity`, fills that in too, and frees the groups that it held. */
int status_read(int proc, struct status *status, struct identity *identity);

/* In a file of "name:<tab>value" lines, the number after `label` ("\nflags:"), or 0. */
uint64_t status_number(const struct buffer *text, const char *label, int base);

/* The short form, which needs no descriptor. */
struct lineage {
    char state;
    pid_t ppid;
    pid_t group;
    pid_t session;
    dev_t terminal;   /* 0 for none */
    uint64_t started; /* in clock ticks since boot */
};

int status_lineage(pid_t pid, struct lineage *lineage);

/* The numbers of /proc/PID/stat, by their places in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_MAPPED = 23,
    STAT_RESIDENT = 24,
    STAT_STACK = 28,
    STAT_VARIABLES = 50,
    STAT_VARIABLES_END = 51,
    STAT_EXIT_STATUS = 52,
    STAT_FIELD_COUNT,
};

struct stat_fields {
    char state;
    int64_t numbers[STAT_FIELD_COUNT];
};

/* -ESRCH if the process is gone. */
int status_read_stat(pid_t pid, struct stat_fields *out);
