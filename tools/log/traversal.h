/* One pass over the records of a run, which reads what it can and then says what it could not. */
#pragma once

#include "audit/entry.h"
#include "audit/reader.h"

enum {
    EXIT_INCOMPLETE = 1
};

struct traversal {
    struct reader reader;
    char *path;
    bool live;
    bool fast;
    uint64_t self_reported;
    int failure;
    uint64_t records;
    uint64_t skipped;
    uint64_t first_skipped; /* a line number */
};

#define AUTO_TRAVERSAL CLEANUP(traversal_close)
#define TRAVERSAL_CLOSED        \
    {                           \
        .reader = READER_CLOSED \
    }

/* `run` is as for store_find(). */
int traversal_open(struct traversal *traversal, const char *run, struct error *error);
/* The record is valid until the next call. */
bool traversal_next(struct traversal *traversal, struct entry *out);
/*
 * Once traversal_next() is false, says what was amiss. Returns an exit status: 0, EXIT_INCOMPLETE
 * if whole lines were left out, or EXIT_OWN_FAILURE if the file is no log or cannot be read.
 */
int traversal_report_damage(const struct traversal *traversal);
/* The same, and also says what a sound log may lack, for those who draw conclusions from it. */
int traversal_conclude(const struct traversal *traversal);
void traversal_close(struct traversal *traversal);
