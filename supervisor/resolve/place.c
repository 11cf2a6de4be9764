/* Where a path led. */
#include "supervisor/resolve/place.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/caseless.h"
#include "base/error.h"
#include "base/kernel.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/mounts.h"
#include "supervisor/resolve/name.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/identity.h"

void place_clear(struct place *place)
{
    buffer_free(&place->path);
    buffer_free(&place->aliases);
    close_descriptor(&place->parent);
    close_descriptor(&place->object);
    free(place->name);
    *place = PLACE_EMPTY;
}

int reopen(int fd, int flags, mode_t mode)
{
    char number[16];

    snprintf(number, sizeof number, "%d", fd);
    return open_resolving(name_own_descriptors(), number, flags, mode, 0);
}

int place_adopt(struct place *place, int fd)
{
    close_descriptor(&place->object);
    place->object = fd;
    /* Landlock is what keeps a program from wandering off through /proc/PID/root. */
    place->elsewhere = !features.landlock && !mount_is_ours(mount_of(fd, ""));
    if (fstat(fd, &place->status) < 0)
        return negative_errno();

    int result =
        name_descriptor(fd, &place->status, &place->path, &place->nameless, &place->unlinked);
    place->by_mirror = cache_unmirror(&place->path);
    place->layer = place->by_mirror              ? LAYER_OWN
                   : cache_of(place_path(place)) ? LAYER_LENT
                                                 : LAYER_NONE;
    return result;
}

void place_spell_out(struct place *place)
{
    if (place->nameless || place_path(place)[0] != '/')
        return;
    place->ambiguous = !caseless_lengthen(&place->path);
    place->ignores_case = caseless_mount_holds(place_path(place));
}

int place_copy(struct place *place, const struct place *other)
{
    close_descriptor(&place->object);
    buffer_truncate(&place->path, 0);
    buffer_add_text(&place->path, place_path(other));
    place->status = other->status;
    place->nameless = other->nameless;
    place->layer = other->layer;
    place->by_mirror = other->by_mirror;
    place->view = other->view;
    place->view_depth = other->view_depth;
    place->elsewhere = other->elsewhere;
    place->object = or_errno(fcntl(other->object, F_DUPFD_CLOEXEC, 0));
    return place->object < 0 ? place->object : 0;
}

int place_pin(struct place *place)
{
    AS_SUPERVISOR_IF(place->own_proc);

    if (place->missing)
        return place->missing;
    if (place->object < 0)
        place->object =
            open_resolving(place->parent, place->name, O_PATH | O_NOFOLLOW, 0, RESOLVE_NO_SYMLINKS);
    return place->object;
}

int place_open(const struct place *place, int flags, mode_t mode)
{
    AS_SUPERVISOR_IF(place->own_proc);
    bool insists = place->presumed && place_is(place, S_IFREG) && features.open_regular;

    /* RESOLVE_NO_SYMLINKS rather than O_NOFOLLOW, which would show in the caller's F_GETFL. */
    if (place->object < 0)
        return open_resolving(place->parent, place->name, flags | (insists ? OPENAT2_REGULAR : 0),
                              mode, RESOLVE_NO_SYMLINKS);
    if (!(flags & O_NOFOLLOW) || !place_is(place, S_IFDIR))
        return reopen(place->object, flags & ~O_NOFOLLOW, mode);

    /* A trailing slash follows the handle in spite of the flag, which F_GETFL must show. */
    char slashed[sizeof(struct handle) + 1];
    snprintf(slashed, sizeof slashed, "%s/", handle_of(place->object).path);
    return open_resolving(AT_FDCWD, slashed, flags, mode, 0);
}
