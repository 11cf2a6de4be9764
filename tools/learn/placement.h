/* What each recorded process was under, and in which folder it came under that. */
#pragma once

#include "audit/entry.h"
#include "base/map.h"
#include "rules/statement.h"

/* Zeroed but for `ruleset`, it is ready. */
struct placement {
    const struct ruleset *ruleset;
    struct map processes;
    struct map names; /* each folder, once */
    size_t name_bytes;

    /* Of the latest record. Sections that these rules lack are left out. */
    uint64_t under;
    const char *folders[MOST_UNDERS];
};

/* Takes each record of a log in turn. `cwd` is that of an exec, and NULL for other records. */
void placement_follow(struct placement *placement, const struct entry *entry, const char *cwd);
void placement_free(struct placement *placement);
