/*
 * Builds up the mirror of a project's caches. A folder there normally holds only what runs wrote.
 * Where the kernel must show all of one, it is filled with loans: hard links to the real cache's
 * files, and symlinks for the rest. That is so for a folder that is listed, moved or removed, and
 * for all of a cache whose tool is sent to the mirror by a variable.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>

#include "rules/caches.h"

struct caches;

struct mirror {
    pthread_mutex_t lock; /* for catching up */
    int64_t catch_up_due;
    atomic_bool said_unwritable;
    bool shows_progress;
    size_t loans;
    int64_t spent, reported; /* the milliseconds that went into those, now and at the last report */
};

/* Before threads start: has each second that goes into loans reported. */
void mirror_show_progress(struct caches *caches);

/* Makes the mirror's top for a cache that has a variable: one loan, or else an empty folder. */
int mirror_offer(struct caches *caches, const struct cache *cache);
/* Gives the caches that have a variable what the real ones have gained. It is cheap to repeat. */
void mirror_catch_up(struct caches *caches);

/* Returns the project's own folder for `path`, which it makes if need be. */
int mirror_folder(struct caches *caches, const char *path);
/* The same, with a loan for each entry of the real folder. */
int mirror_fill(struct caches *caches, const char *path);
/* Puts a loan for `path` in its own `folder`, unless something is there. */
int mirror_lend(int folder, const char *path);
/* Drops the entry for `path`, if it is still the one in `status`, for the real cache's. */
void mirror_renew(struct caches *caches, int folder, const char *path, const struct stat *status);
/* Hides the real cache's entry and all beneath it, if there is one. */
int mirror_remove(struct caches *caches, const char *path);
