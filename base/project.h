/* Which project a workspace belongs to. Runs in one project share caches, temp files and `last`. */
#pragma once

#include "base/buffer.h"

#define PROJECT_RULES_NAME "sysgate.ini"

struct project {
    /* The workspace and each folder above it, up to but not including HOME, as a string list. */
    struct buffer way;
    /* These lie in `way`. */
    const char *folder; /* the nearest with a sysgate.ini; else `work_tree`; else the workspace */
    const char *work_tree; /* the nearest with a .git, or NULL */
};

#define AUTO_PROJECT CLEANUP(project_free)

/* `workspace` is a real path. */
void project_find(struct project *project, const char *workspace);
void project_free(struct project *project);
/* The nearest folder of the way that has a .git and is `folder` or above it, or NULL. */
const char *project_work_tree_of(const struct project *project, const char *folder);

/* The project's folder alone. The caller frees it. */
char *project_of(const char *workspace);
