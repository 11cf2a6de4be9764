/*
 * The lines of [accept], each of which takes findings of one kind about one subject out of a
 * report. They are matched as text: no link that a run leaves behind can widen one.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "rules/statement.h"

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

struct finding_subject {
    enum finding_kind kind;
    const char *what; /* an absolute path, or a name */
    const char *host; /* perhaps with a port; NULL for a kind that has none */
};

/* Where patterns start. Either may be "". */
struct accept_folders {
    const char *start, *home;
};

int accept_check(enum finding_kind kind, const char *pattern, struct error *error);
/* Whether the pattern is of paths, and so may be relative to a folder. */
bool accept_takes_path(enum finding_kind kind, const char *pattern);
bool accept_matches(const char *pattern, const struct finding_subject *subject,
                    struct accept_folders folders);
/* Whether a pattern of paths names `path` or a folder above it. */
bool accept_covers_path(const char *pattern, const char *path, struct accept_folders folders);
/* Adds "KIND = PATTERN" for this subject alone. False if no pattern can name it. */
bool accept_add_line(struct buffer *out, const struct finding_subject *subject,
                     struct accept_folders folders);
