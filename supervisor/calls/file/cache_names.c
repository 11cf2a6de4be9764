/* Listing, removing and moving names in a package cache. */
#include "supervisor/calls/file/cache_names.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/file/replica.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/cache_mirror.h"

enum {
    DEEPEST = 128,
    LARGEST_SHOWN = 1 << 20, /* a file on another file system is copied only to be listed */
};

enum depth {
    FOR_LISTING, /* each entry has its true type */
    FOR_MOVING,  /* nothing beneath depends on the path any more */
};

static int settle_folder(const char *path, enum depth depth, int level);

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int settle_entry(int folder, const char *path, enum depth depth, int level)
{
    AUTO_PLACE struct place entry = PLACE_EMPTY;

    if (cache_find(path, &entry) < 0)
        return 0;
    if (place_is(&entry, S_IFDIR) && depth == FOR_MOVING)
        return settle_folder(path, depth, level + 1);
    if (place_is(&entry, S_IFDIR)) {
        AUTO_CLOSE int made = mirror_folder(path);
        return made < 0 ? made : 0;
    }
    if (!cache_is_loan(folder, entry.name, path) ||
        (depth == FOR_LISTING && entry.status.st_size > LARGEST_SHOWN))
        return 0;

    AUTO_REPLICA struct replica replica = REPLICA_NONE;
    int result = place_pin(&entry);
    if (result >= 0)
        result = replica_make(&replica, entry.object, folder);
    return result < 0 ? result : replica_install(&replica, entry.name);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int settle_folder(const char *path, enum depth depth, int level)
{
    AUTO_CLOSE int folder = level < DEEPEST ? mirror_fill(path) : -EXDEV;
    int fd = folder < 0 ? folder : reopen(folder, O_RDONLY | O_DIRECTORY, 0);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int result = fd < 0 ? fd : 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        bool is_settled =
            entry->d_type == DT_REG || (entry->d_type == DT_DIR && depth == FOR_LISTING);

        if (!is_settled && !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..")) {
            AUTO_FREE char *inside = must_format("%s/%s", path, entry->d_name);

            result = settle_entry(folder, inside, depth, level) ?: result;
        }
    }
    return result;
}

static bool has_real_folder(const struct place *place)
{
    AUTO_CLOSE int real = cache_open_real(place_path(place));

    return real >= 0 && !cache_is_removed(place_path(place));
}

int cache_names_show(struct place *place)
{
    if (!place->layer || !place_is(place, S_IFDIR))
        return 0;

    /* A descriptor or a working directory can be the real folder, though the project has its own.
     */
    int own = cache_open_own(place_path(place));
    if (own < 0)
        return 0;
    close_descriptor(&place->object);
    place->object = own;

    int result = has_real_folder(place) ? settle_folder(place_path(place), FOR_LISTING, 0) : 0;
    return result == -EACCES ? 0 : result;
}

/* Puts the entry in the mirror, so that the kernel gives its own errors, such as ENOTEMPTY. */
static int bring_in(const struct place *place)
{
    if (place->missing || place->parent < 0)
        return place->missing ? 0 : place->parent;
    if (!place_is(place, S_IFDIR))
        return place->layer == LAYER_LENT ? mirror_lend(place->parent, place_path(place)) : 0;
    if (!has_real_folder(place))
        return 0;

    AUTO_CLOSE int folder = mirror_fill(place_path(place));
    return folder < 0 ? folder : 0;
}

int cache_names_remove(const struct place *place, int flags)
{
    int result = place_is(place, S_IFDIR) && !flags ? -EISDIR : bring_in(place);

    if (result == 0)
        result = or_errno(unlinkat(place->parent, place->name, flags));
    return result < 0 ? result : mirror_remove(place_path(place));
}

static int bring_in_whole(const struct place *place)
{
    int result = bring_in(place);

    if (result < 0 || (place->layer == LAYER_OWN && !has_real_folder(place)))
        return result;
    return settle_entry(place->parent, place_path(place), FOR_MOVING, 0);
}

static int check_way(struct call *call, const struct place *place)
{
    if (!caches_lie_beneath(place_path(place)))
        return 0;
    if (place->layer)
        return -EXDEV;
    return gate_refuse(&call->inquiry, EACCES, RULE_PROTECTED, "the way to a package cache");
}

int cache_names_check_symlink(struct call *call, const struct place *place, const char *target)
{
    if (place->layer || !caches_may_be_led_to(target))
        return check_way(call, place);
    return gate_refuse(&call->inquiry, EACCES, RULE_PROTECTED,
                       "what runs wrote in a cache to programs outside, as this link would");
}

int cache_names_check_link(struct call *call)
{
    char target[PATH_MAX + 1] = "";

    if (place_is(&call->places[0], S_IFLNK) &&
        readlinkat(call->places[0].object, "", target, PATH_MAX) < 0)
        return negative_errno();
    return cache_names_check_symlink(call, &call->places[1], target);
}

int cache_names_prepare_move(struct call *call, bool exchanges)
{
    const struct place *from = &call->places[0], *to = &call->places[1];

    if (!from->layer && !to->layer)
        return 0;
    /* The caches pass for a file system of their own, so undo never moves a file there. */
    if (!from->layer || !to->layer || caches_lie_beneath(place_path(from)) ||
        caches_lie_beneath(place_path(to)))
        return -EXDEV;
    return bring_in_whole(from) ?: exchanges ? bring_in_whole(to) : bring_in(to);
}

int cache_names_check_move(struct call *call)
{
    return check_way(call, &call->places[0]) ?: check_way(call, &call->places[1]);
}

int cache_names_moved(const struct place *from, const struct place *to)
{
    if (!from->layer)
        return 0;
    return mirror_remove(place_path(from)) ?: to->missing ? 0 : mirror_remove(place_path(to));
}
