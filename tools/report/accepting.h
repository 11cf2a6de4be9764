/* Matches findings against the lines of [accept], and writes the line that would accept one. */
#pragma once

#include "rules/accept.h"

struct finding_subject {
    enum finding_kind kind;
    const char *what; /* an absolute path, or a name */
    const char *host; /* perhaps with a port; NULL for a kind that has none */
};

/* Where patterns start. Either may be "". */
struct accept_folders {
    const char *start, *home;
};

bool accept_matches(const char *pattern, const struct finding_subject *subject,
                    struct accept_folders folders);
/* Whether a pattern of paths names `path` or a folder above it. */
bool accept_covers_path(const char *pattern, const char *path, struct accept_folders folders);
/* Adds "KIND = PATTERN" for this subject alone. False if no pattern can name it. */
bool accept_add_line(struct buffer *out, const struct finding_subject *subject,
                     struct accept_folders folders);
