/*
 * The lines of [accept], each of which takes findings of one kind about one subject out of a
 * report. They are matched as text: no link that a run leaves behind can widen one.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "rules/statement.h"

/* A space in a name is written with a backslash, so this cannot be part of one. */
#define ACCEPT_ARROW " -> "

enum finding_kind {
    FINDING_MISDIRECTED,
    FINDING_LEAK,
    FINDING_SECRET,
    FINDING_RUNS_LATER,
    FINDING_DOWNLOAD_RUN,
    FINDING_MASS_DELETION,
    FINDING_NOT_SAVED,
    FINDING_REFUSED,
    FINDING_LIMIT,
    FINDING_KINDS,
};

extern const char *const finding_kind_names[FINDING_KINDS];

struct acceptance {
    struct origin origin;
    enum finding_kind kind;
    char *pattern; /* kept as a statement's is; "WHAT -> HOST" for a kind that has a host */
};

int accept_check(enum finding_kind kind, const char *pattern, struct error *error);
/* Whether the pattern is of paths, and so may be relative to a folder. */
bool accept_takes_path(enum finding_kind kind, const char *pattern);
/* The caller frees what stands before the arrow. `*host` is NULL if there is none. */
char *accept_split(const char *pattern, const char **host);
/* Adds a glob for each alternative of the pattern, as a string list. */
int accept_expand(const char *pattern, struct buffer *globs, struct error *error);
