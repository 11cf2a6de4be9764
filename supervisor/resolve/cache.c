/* Finds an entry in the two layers of a package cache. */
#include "supervisor/resolve/cache.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <time.h>

#include "audit/cache_store.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "preload/protocol.h"
#include "supervisor/resolve/cache_mirror.h"
#include "supervisor/resolve/name.h"

struct caches *caches_create(void)
{
    struct caches *caches = must_allocate(1, sizeof *caches);

    *caches = (struct caches){.store = -ENOENT, .mirror.lock = PTHREAD_MUTEX_INITIALIZER};
    return caches;
}

void caches_destroy(struct caches *caches)
{
    close_descriptor(&caches->store);
    free(caches->store_path);
    free(caches->mirror_path);
    free(caches);
}

void caches_note(struct caches *caches, const struct cache *all, size_t count)
{
    caches->all = all;
    caches->named_count = count;
}

void caches_use(struct caches *caches, const struct cache *all, size_t count, int folder,
                const char *path)
{
    caches_note(caches, all, count);
    caches->count_in_force = count;
    caches->store = folder;
    clock_gettime(CLOCK_REALTIME, &caches->launched);
    if (folder >= 0) {
        caches->store_path = must_copy(path);
        caches->mirror_path = must_format("%s/" CACHE_FILES, path);
    }
}

const struct cache *caches_all(const struct caches *caches, size_t *count)
{
    *count = caches->count_in_force;
    return caches->all;
}

int caches_folder(const struct caches *caches)
{
    return caches->store;
}

const char *caches_folder_path(const struct caches *caches)
{
    return caches->store_path;
}

const struct cache *cache_of(const struct caches *caches, const char *path)
{
    const struct cache *cache = cache_innermost(caches->all, caches->count_in_force, path);

    return cache && !cache->shared ? cache : NULL;
}

bool caches_name(const struct caches *caches, const char *path)
{
    return cache_innermost(caches->all, caches->named_count, path);
}

bool caches_leave_out(const struct caches *caches, const struct resolved_path *resolved)
{
    return !resolved->layer && caches->count_in_force &&
           !caches_name(caches, resolved_text(resolved));
}

bool cache_is_miscased(const struct caches *caches, const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved);

    for (size_t i = 0; resolved->ignores_case && i < caches->count_in_force; i++)
        if (strncasecmp(path, caches->all[i].path, caches->all[i].length) == 0 &&
            (caches->all[i].open_ended || strchr("/", path[caches->all[i].length])))
            return true;
    return false;
}

bool caches_lie_beneath(const struct caches *caches, const char *path)
{
    for (size_t i = 0; i < caches->count_in_force; i++) {
        const char *real = path_beneath(caches->all[i].path, path);
        const char *named = path_beneath(caches->all[i].named, path);

        if ((real && *real) || (named && *named))
            return true;
    }
    return false;
}

bool caches_have_journal_in(const struct caches *caches, const char *folder)
{
    for (size_t i = 0; i < caches->count_in_force; i++) {
        const char *name = path_beneath(caches->all[i].path, folder);

        if (name && fnmatch("*-journal", name, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

/* However many links a way is split into, one of them has to spell the name of the folder. */
bool caches_may_be_led_to(const struct caches *caches, const char *text)
{
    return caches->store_path && strcasestr(text, path_base_name(caches->store_path));
}

bool cache_unmirror(const struct caches *caches, struct buffer *path)
{
    const char *real =
        caches->mirror_path ? text_after(buffer_text(path), caches->mirror_path) : NULL;

    if (!real || !cache_of(caches, real))
        return false;

    size_t length = strlen(real);
    memmove(path->data, real, length);
    buffer_truncate(path, length);
    return true;
}

void cache_kernel_path(const struct caches *caches, const struct resolved_path *resolved,
                       struct buffer *out)
{
    buffer_format(out, "%s%s", resolved->layer == LAYER_OWN ? caches->mirror_path : "",
                  resolved_text(resolved));
}

int cache_open_own(const struct caches *caches, const char *path)
{
    AUTO_FREE char *own = must_format(CACHE_FILES "%s", path);

    return caches->store < 0
               ? caches->store
               : open_resolving(caches->store, own, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
}

int cache_open_real(const char *path)
{
    return open_resolving(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
}

bool cache_is_fresh(const struct caches *caches, const char *path)
{
    const struct cache *cache = cache_of(caches, path);

    return cache && cache->statement->marks & MARK_FRESH;
}

/* The mark is a file, so one on a folder above the path shows as ENOTDIR. */
bool cache_is_removed(const struct caches *caches, const char *path)
{
    AUTO_FREE char *mark = must_format(CACHE_REMOVED "%s", path);
    struct stat status;

    if (cache_is_fresh(caches, path))
        return true;
    return caches->store >= 0 && (fstatat(caches->store, mark, &status, AT_SYMLINK_NOFOLLOW) == 0
                                      ? S_ISREG(status.st_mode)
                                      : errno == ENOTDIR);
}

int cache_open_folder(const struct caches *caches, const char *path, enum layer *layer)
{
    int fd = cache_open_own(caches, path);

    *layer = fd < 0 ? LAYER_LENT : LAYER_OWN;
    return fd >= 0 ? fd : cache_is_removed(caches, path) ? -ENOENT : cache_open_real(path);
}

bool cache_is_loan(int folder, const char *name, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, name, target, sizeof target - 1);

    target[MAX(length, 0)] = '\0';
    return text_after(target, LOAN_PREFIX) && text_equal(target + strlen(LOAN_PREFIX), path);
}

/* What one layer has at a path. */
struct layer_entry {
    int folder;
    int missing;
    struct stat status;
};

static void layer_entry_clear(struct layer_entry *layer_entry)
{
    close_descriptor(&layer_entry->folder);
}

static struct layer_entry stat_in(int folder, const char *name)
{
    struct layer_entry found = {.folder = folder, .missing = folder};

    if (folder >= 0)
        found.missing = or_errno(fstatat(folder, name, &found.status, AT_SYMLINK_NOFOLLOW));
    return found;
}

static int64_t nanoseconds(int64_t seconds, int64_t rest)
{
    return MIN(MAX(seconds, 0), UINT32_MAX) * 1000000000 + rest;
}

/* Tools set old times on what they download, and a new link changes the ctime. */
static int64_t time_of_writing(int folder, const char *name)
{
    struct statx status = {0};

    statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_MTIME | STATX_BTIME, &status);

    return MAX(nanoseconds(status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec),
               nanoseconds(status.stx_btime.tv_sec, status.stx_btime.tv_nsec));
}

/* A change made outside while this run goes on must not take away a file that it has open. */
static bool is_outdated(const struct caches *caches, const struct layer_entry *own,
                        const struct layer_entry *real, const char *name)
{
    if (S_ISDIR(own->status.st_mode) || S_ISDIR(real->status.st_mode))
        return false;

    int64_t changed = time_of_writing(real->folder, name);
    return changed > time_of_writing(own->folder, name) &&
           changed < nanoseconds(caches->launched.tv_sec, caches->launched.tv_nsec);
}

void cache_lookup(struct caches *caches, struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved), *name = path_base_name(path);
    AUTO_FREE char *above = must_copy_bytes(path, (size_t)MAX(name - path - 1, 1));

    mirror_catch_up(caches);

    CLEANUP(layer_entry_clear)
    struct layer_entry own = stat_in(cache_open_own(caches, above), name);
    CLEANUP(layer_entry_clear) struct layer_entry real = stat_in(cache_open_real(above), name);
    bool lends = !real.missing && !cache_is_removed(caches, path);
    bool loan =
        !own.missing && S_ISLNK(own.status.st_mode) && cache_is_loan(own.folder, name, path);

    if (lends && !own.missing && same_file(&own.status, &real.status)) {
        own.missing = -ENOENT;
    } else if (!own.missing && (loan ? !lends : lends && is_outdated(caches, &own, &real, name))) {
        mirror_renew(caches, own.folder, path, &own.status);
        own.missing = -ENOENT;
    }

    struct layer_entry *found = loan || own.missing ? &real : &own;
    bool is_final = found == &own || lends || real.missing == -ENAMETOOLONG ||
                    (real.missing == -EACCES && own.folder < 0);

    resolved->missing = is_final                       ? found->missing
                        : own.missing == -ENAMETOOLONG ? own.missing
                                                       : -ENOENT;
    if (resolved->missing && own.folder >= 0)
        found = &own;
    resolved->status = found->status;
    resolved->layer = found == &own ? LAYER_OWN : LAYER_LENT;
    close_descriptor(&resolved->object);
    resolved->object = take_descriptor(&found->folder);
}

int cache_find(struct caches *caches, const char *path, struct resolved_path *resolved)
{
    buffer_add_text(&resolved->path, path);
    cache_lookup(caches, resolved);
    resolved->parent = take_descriptor(&resolved->object);
    resolved->name = must_copy(path_base_name(path));
    return resolved->missing;
}

bool cache_is_unchanged(struct caches *caches, const struct resolved_path *resolved)
{
    AUTO_RESOLVED_PATH struct resolved_path now = RESOLVED_PATH_EMPTY;

    if (cache_find(caches, resolved_text(resolved), &now) < 0)
        return resolved->missing;
    return !resolved->missing && now.layer == resolved->layer &&
           same_file(&now.status, &resolved->status);
}
