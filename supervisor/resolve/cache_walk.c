/* The steps of a walk that lead into, through or out of a package cache. */
#include "supervisor/resolve/cache_walk.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/cache_mirror.h"

static char *folder_of(const struct place *place)
{
    const char *path = place_path(place);
    size_t length = (size_t)(path_base_name(path) - path);

    return must_copy_bytes(path, length - (length > 1));
}

static int stand_in(struct place *place, int folder, enum layer layer)
{
    close_descriptor(&place->object);
    place->object = folder;
    place->layer = layer;
    return folder;
}

bool cache_lies_on_way(const struct place *place, const struct buffer *goal)
{
    const char *store = caches_folder_path();

    return place->layer || cache_of(buffer_text(goal)) ||
           (store && text_after(buffer_text(goal), store));
}

bool cache_leap(struct place *place, struct buffer *goal)
{
    bool by_mirror = cache_unmirror(goal);
    enum layer layer;
    int folder = cache_of(buffer_text(goal)) && !goal->overflowed
                     ? cache_open_folder(buffer_text(goal), &layer)
                     : -ENOENT;

    if (folder < 0)
        return false;
    stand_in(place, folder, layer);
    place->by_mirror |= by_mirror;
    buffer_truncate(&place->path, 0);
    buffer_add_text(&place->path, buffer_text(goal));
    return true;
}

bool cache_step(struct place *place)
{
    place->by_mirror |= cache_unmirror(&place->path);
    if (cache_of(place_path(place))) {
        cache_look(place);
        return true;
    }
    if (!place->layer)
        return false;

    /* This is the top of a shared part. */
    AUTO_FREE char *folder = folder_of(place);
    int result = stand_in(place, cache_open_real(folder), LAYER_NONE);
    place->missing = result < 0 ? result : 0;
    return result < 0;
}

int cache_step_back(struct place *place)
{
    enum layer layer = LAYER_NONE;

    if (!place->layer && !cache_of(place_path(place)))
        return place->object;
    place->redirected |= place->layer == LAYER_OWN && !place->by_mirror;

    int folder = cache_of(place_path(place)) ? cache_open_folder(place_path(place), &layer)
                                             : cache_open_real(place_path(place));
    return stand_in(place, folder, layer);
}

int cache_arrive(struct place *place, bool changes_name)
{
    place->redirected |= place->layer == LAYER_OWN && !place->by_mirror;
    if (place->layer != LAYER_LENT || !changes_name || place->dots)
        return 0;

    AUTO_FREE char *folder = folder_of(place);
    int pinned = place->missing ? 0 : place_pin(place);

    close_descriptor(&place->parent);
    place->parent = mirror_folder(folder);
    return pinned < 0 ? pinned : place->missing && place->parent < 0 ? place->parent : 0;
}
