/* Looks through a repository's commits for one that vouches for a file. */
#pragma once

#include "helpers/history/objects.h"
#include "helpers/message.h"

enum {
    MOST_COMMITS_SEARCHED = 20000,
    MOST_MERGES_TRIED = 64,
};

/* As JOB_HISTORY has them. */
struct commit_search {
    struct field path, mode, content, present, marks;
};

/* Returns the first field of the reply, or NULL. */
const char *history_search(struct objects *objects, const struct commit_search *search);
