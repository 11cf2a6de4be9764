/* The steps of a walk that lead into, through or out of a package cache. */
#include "supervisor/resolve/cache_walk.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/cache_mirror.h"

static char *folder_of(const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved);
    size_t length = (size_t)(path_base_name(path) - path);

    return must_copy_bytes(path, length - (length > 1));
}

static int stand_in(struct resolved_path *resolved, int folder, enum layer layer)
{
    close_descriptor(&resolved->object);
    resolved->object = folder;
    resolved->layer = layer;
    return folder;
}

bool cache_lies_on_way(const struct caches *caches, const struct resolved_path *resolved,
                       const struct buffer *goal)
{
    const char *store = caches_folder_path(caches);

    return resolved->layer || cache_of(caches, buffer_text(goal)) ||
           (store && text_after(buffer_text(goal), store));
}

bool cache_leap(const struct caches *caches, struct resolved_path *resolved, struct buffer *goal)
{
    bool by_mirror = cache_unmirror(caches, goal);
    enum layer layer;
    int folder = cache_of(caches, buffer_text(goal)) && !goal->overflowed
                     ? cache_open_folder(caches, buffer_text(goal), &layer)
                     : -ENOENT;

    if (folder < 0)
        return false;
    stand_in(resolved, folder, layer);
    resolved->by_mirror |= by_mirror;
    buffer_truncate(&resolved->path, 0);
    buffer_add_text(&resolved->path, buffer_text(goal));
    return true;
}

bool cache_step(struct caches *caches, struct resolved_path *resolved)
{
    resolved->by_mirror |= cache_unmirror(caches, &resolved->path);
    if (cache_of(caches, resolved_text(resolved))) {
        cache_lookup(caches, resolved);
        return true;
    }
    if (!resolved->layer)
        return false;

    /* This is the top of a shared part. */
    AUTO_FREE char *folder = folder_of(resolved);
    int result = stand_in(resolved, cache_open_real(folder), LAYER_NONE);
    resolved->missing = result < 0 ? result : 0;
    return result < 0;
}

int cache_step_back(const struct caches *caches, struct resolved_path *resolved)
{
    enum layer layer = LAYER_NONE;

    if (!resolved->layer && !cache_of(caches, resolved_text(resolved)))
        return resolved->object;
    resolved->redirected |= resolved->layer == LAYER_OWN && !resolved->by_mirror;

    int folder = cache_of(caches, resolved_text(resolved))
                     ? cache_open_folder(caches, resolved_text(resolved), &layer)
                     : cache_open_real(resolved_text(resolved));
    return stand_in(resolved, folder, layer);
}

/* The kernel gives anyone an O_PATH descriptor, or a working directory, in the real cache. */
int cache_arrive_at_object(const struct caches *caches, struct resolved_path *resolved)
{
    if (resolved->layer != LAYER_LENT || !cache_is_fresh(caches, resolved_text(resolved)))
        return 0;
    if (resolved_is(resolved, S_IFDIR))
        return cache_step_back(caches, resolved);
    return resolved->held ? 0 : -ENOENT;
}

int cache_arrive(struct caches *caches, struct resolved_path *resolved, bool changes_name)
{
    resolved->redirected |= resolved->layer == LAYER_OWN && !resolved->by_mirror;
    if (resolved->layer != LAYER_LENT || !changes_name || resolved->dots)
        return 0;

    AUTO_FREE char *folder = folder_of(resolved);
    int pinned = resolved->missing ? 0 : resolved_pin(resolved);

    close_descriptor(&resolved->parent);
    resolved->parent = mirror_folder(caches, folder);
    return pinned < 0 ? pinned : resolved->missing && resolved->parent < 0 ? resolved->parent : 0;
}
