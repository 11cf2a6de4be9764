/* What would be gone for good if a run's folder were removed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

enum {
    MOST_ONLY_COPIES = 20
};

struct only_copies {
    /* Files that the run removed, which it saved and which are not back. */
    size_t count;
    char *paths[MOST_ONLY_COPIES + 1]; /* of the first, ending with NULL */
    bool holds_changes;                /* that were held, and never landed */
};

#define AUTO_ONLY_COPIES CLEANUP(only_copies_free)

/* `*out` starts zeroed. A store that cannot be read has none. */
void only_copies_find(const char *run_folder, struct only_copies *out);
void only_copies_free(struct only_copies *copies);
