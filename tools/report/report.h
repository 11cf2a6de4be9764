/* What a run or a session did, boiled down from its logs in one pass: findings and a tree of
 * processes. */
#pragma once

#include <stdio.h>

#include "audit/entry.h"
#include "audit/reader.h"
#include "rules/load.h"

struct report;
struct page;
struct changes;
struct listed_step;

#define AUTO_REPORT CLEANUP(report_free)

/* A zeroed style is the short, plain form. */
struct report_style {
    bool all; /* every finding, process and name */
    bool colour;
    bool without_changes; /* in JSON */
    FILE *stream;         /* if set, takes output as it grows, and the buffer holds only the rest */
};

struct report_outcome {
    uint64_t findings;
    uint64_t accepted; /* and so not among those */
    uint64_t denied;   /* or would have been; routine probes are not counted */
    bool damaged;      /* some lines were not records */
    bool partial;      /* the log does not tell of the whole run */
    bool capped;       /* findings may have been missed for want of room */
};

struct report_options {
    const char *session;            /* its name, if the logs are those of one */
    struct page *page;              /* takes each record, if it is set */
    struct rule_request rules;      /* whose [accept] lines count, besides the run's own */
    const struct listed_step *step; /* if only one step of the log is wanted */
};

struct report *report_create(const struct report_options *options);
/*
 * Reads to the end of a run's log. Fails only if it cannot be read or holds no record, or if named
 * rules cannot be loaded; lesser trouble becomes a notice in the report.
 */
int report_add_log(struct report *report, struct reader *reader, const char *path,
                   struct error *error);
/* What the runs changed. It comes after the last log. Without this, the report goes by its calls.
 */
void report_add_changes(struct report *report, const struct changes *changes);
/* For a run of the session whose log cannot be had. */
void report_add_gap(struct report *report, const char *why);
/* Comes after the last log, and before the report is shown. */
int report_finish(struct report *report, struct error *error);
void report_free(struct report **owner);

struct report_outcome report_outcome(const struct report *report);
/* The start record of the latest log. It has no members if there was none. */
const struct entry *report_start(const struct report *report);
/* Safe for a terminal. */
void report_text(const struct report *report, const struct report_style *style, struct buffer *out);
/* One object, with no newline. */
void report_json(const struct report *report, const struct report_style *style, struct buffer *out);
