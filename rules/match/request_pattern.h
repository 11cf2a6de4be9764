/* Request patterns, parsed; and the ways in which servers read a path. */
#pragma once

#include "rules/match/host.h"

/* An allow goes by the first. A deny or ask holds if it matches in any. */
enum path_reading {
    READ_AS_SENT, /* with its escapes decoded, but for those of "/" and "%" */
    READ_FOLDED,  /* also in lower case, and without ";parameters" */
    READ_SPLIT,   /* also with "%2F" and a backslash as "/" */
    READ_AGAIN,   /* also as the next server would, if the first passed it on decoded */
    READING_COUNT,
};

struct request_pattern {
    char *methods; /* a word pattern, in upper case */
    struct host_pattern host;
    const char *path; /* a path pattern; points into the text, or is "/" */
};

#define AUTO_REQUEST_PATTERN CLEANUP(request_pattern_free)

int request_pattern_parse(const char *text, struct request_pattern *out, struct error *error);
void request_pattern_free(struct request_pattern *pattern);

/* Adds a request's path, so read. */
void request_read_path(struct buffer *out, const char *path, enum path_reading reading);
/* The same for a path pattern, which stays a pattern. */
void request_read_pattern(struct buffer *out, const char *pattern, enum path_reading reading);
