/*
 * Package caches, as the walk sees them. Each is two layers under one path: the user's real cache,
 * which is only lent, and over it the project's own files, which lie in a mirror in the state
 * folder. A resolved path keeps the real cache's path, for the rules and the log, while its
 * descriptors lead to the layer that has the entry. Nothing in the mirror is reached through a
 * link.
 */
#pragma once

#include "rules/caches.h"
#include "supervisor/resolve/cache_mirror.h"
#include "supervisor/resolve/resolved_path.h"

struct caches {
    const struct cache *all;
    size_t named_count, count_in_force;
    int store; /* the project's folder there, or a negative errno */
    char *store_path, *mirror_path;
    struct timespec launched;
    struct mirror mirror;
};

/* With none in force. */
struct caches *caches_create(void);
void caches_destroy(struct caches *caches);

/*
 * Before threads start. `folder` is the project's in the store, at the real `path`; or a negative
 * errno, which every write to a cache then fails with.
 */
void caches_use(struct caches *caches, const struct cache *all, size_t count, int folder,
                const char *path);
/* The same for a run that changes no cache's meaning, so that only caches_name() knows them. */
void caches_note(struct caches *caches, const struct cache *all, size_t count);

/* Those in force, shared parts included. */
const struct cache *caches_all(const struct caches *caches, size_t *count);
/* The project's folder in the store, and its path or NULL. */
int caches_folder(const struct caches *caches);
const char *caches_folder_path(const struct caches *caches);

/* The cache in force that holds the real `path`, or NULL. */
const struct cache *cache_of(const struct caches *caches, const char *path);
/* Whether the path lies in any cache of the rules, in force or not. */
bool caches_name(const struct caches *caches, const char *path);
/* Whether caches are in force, and the resolved path lies in none by the name that it has. */
bool caches_leave_out(const struct caches *caches, const struct resolved_path *resolved);
/* Whether such a path reaches a real cache all the same, on a mount that ignores case. */
bool cache_is_miscased(const struct caches *caches, const struct resolved_path *resolved);
/* Whether a cache in force lies beneath the path, by either of its names. */
bool caches_lie_beneath(const struct caches *caches, const char *path);

/* Whether a cache in that very folder is a database's journal. */
bool caches_have_journal_in(const struct caches *caches, const char *folder);
/* Whether a link or a setting with this text could be a step on the way to the project's files. */
bool caches_may_be_led_to(const struct caches *caches, const char *text);

/* If `path` is a cache's in the mirror, makes it the real cache's and returns true. */
bool cache_unmirror(const struct caches *caches, struct buffer *path);
/* Adds the path by which the kernel knows the resolved path. */
void cache_kernel_path(const struct caches *caches, const struct resolved_path *resolved,
                       struct buffer *out);

/* An O_PATH descriptor of the folder `path` in one layer. */
int cache_open_own(const struct caches *caches, const char *path);
int cache_open_real(const char *path);
/* The same in whichever layer has it, which it tells. No link may lie on the way. */
int cache_open_folder(const struct caches *caches, const char *path, enum layer *layer);

/* Whether the path lies in a cache that never shows the real one's contents. */
bool cache_is_fresh(const struct caches *caches, const char *path);
/* Whether the run is not to see the real cache's entry. */
bool cache_is_removed(const struct caches *caches, const char *path);
/* Whether the symlink `name`, at `path` in the mirror, only stands for the real cache's entry. */
bool cache_is_loan(int folder, const char *name, const char *path);
/* Looks up the resolved path's path: sets `missing`, `status` and `layer`, and `object` to its
 * folder. */
void cache_lookup(struct caches *caches, struct resolved_path *resolved);
/* Fills an empty place for a path in a cache, as a walk that follows no link would. */
int cache_find(struct caches *caches, const char *path, struct resolved_path *resolved);
/* Whether that would still find what the resolved path has. */
bool cache_is_unchanged(struct caches *caches, const struct resolved_path *resolved);
