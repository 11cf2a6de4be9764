/* Which paths are worth saving: all but caches, and what the run's project made in temp folders. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "supervisor/resolve/resolved_path.h"

enum worth {
    WORTH_ALL,
    WORTH_ADMITTED, /* a temp folder */
    WORTH_NOTHING,
};

struct scope {
    const struct caches *caches; /* the run's; NULL outside one */
    char *workspace;
    char *state; /* holds the stores themselves, and scratch folders; may be NULL */
    struct region {
        char *path;
        enum worth worth;
    } * regions;
    size_t count;

    pthread_mutex_t lock;
    struct map admitted; /* paths in temp folders */
};

/* Links are resolved now, so that the run cannot turn a folder into a cache. */
void scope_init(struct scope *scope, const char *workspace);
void scope_free(struct scope *scope);
/*
 * If the resolved path is another program's, in a temp folder, takes in its path for the rest of
 * the run; and `onward`, if that is not NULL and is where it is being moved to.
 */
void scope_admit(struct scope *scope, const struct resolved_path *resolved,
                 const struct resolved_path *onward);
/* `path` is real and absolute. */
bool scope_holds(const struct scope *scope, const char *path);
/* Whether it is at or beneath a path that was taken in, and in no cache. */
bool scope_has_admitted(struct scope *scope, const char *path);
