/* Looks through a repository's commits for one that has a given file at a given path. */
#pragma once

#include "helpers/history/objects.h"
#include "helpers/message.h"

enum {
    MOST_COMMITS_SEARCHED = 20000
};

/* As JOB_HISTORY has them. */
struct search {
    struct field path, mode, content, marks;
};

bool history_search(struct objects *objects, const struct search *search);
