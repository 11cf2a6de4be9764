/* Chooses records. One must pass every kind of test given, and any one test of each kind. */
#pragma once

#include "audit/entry.h"

struct filter_list {
    char **items;
    size_t count;
};

/* A zeroed filter passes everything. */
struct filter {
    bool denied;   /* was denied, or would have been stopped */
    bool probes;   /* is a routine probe; with `denied`, either will do */
    uint32_t step; /* as the log numbers it; 0 for any */
    struct filter_list ops;
    struct filter_list pids; /* in decimal */
    struct filter_list paths;
    struct buffer scratch;
};

#define AUTO_FILTER CLEANUP(filter_free)

/*
 * A path may be a glob, and covers what is beneath it. One that is not absolute matches at any
 * depth. The filter keeps a copy.
 */
void filter_add(struct filter_list *list, const char *item);
bool filter_passes(struct filter *filter, const struct entry *entry);
void filter_free(struct filter *filter);
