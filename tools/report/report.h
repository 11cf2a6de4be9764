/* What a run did, boiled down from its log in one pass: findings and a tree of processes. */
#pragma once

#include <stdio.h>

#include "audit/reader.h"

struct report;
struct page;

#define AUTO_REPORT CLEANUP(report_free)

/* A zeroed style is the short, plain form. */
struct report_style {
    bool all; /* every finding, process and name */
    bool colour;
    FILE *stream; /* if set, takes output as it grows, and the buffer holds only the rest */
};

struct report_outcome {
    uint64_t findings;
    uint64_t denied; /* or would have been; routine probes are not counted */
    bool damaged;    /* some lines were not records */
    bool partial;    /* the log does not tell of the whole run */
    bool capped;     /* findings may have been missed for want of room */
};

/* The list of files that run later. It is a profile of rules, which this layer knows nothing of. */
struct later_list {
    /* Called with the run's folders before any question. `home` may be "". */
    void (*begin)(void *context, const char *workspace, const char *home);
    bool (*has)(void *context, const char *path);
    void *context;
};

/*
 * Reads to the end of the log, and adds each record to `page` unless that is NULL. Fails only if
 * the log cannot be read or holds no record; lesser trouble becomes a notice in the report.
 */
int report_read(struct reader *reader, const char *path, struct page *page,
                const struct later_list *later, struct report **out, struct error *error);
void report_free(struct report **owner);

struct report_outcome report_outcome(const struct report *report);
/* Safe for a terminal. */
void report_text(const struct report *report, const struct report_style *style, struct buffer *out);
/* One object, with no newline. */
void report_json(const struct report *report, const struct report_style *style, struct buffer *out);
