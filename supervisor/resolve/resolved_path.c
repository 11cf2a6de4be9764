/* Where a path led. */
#include "supervisor/resolve/resolved_path.h"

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

void resolved_clear(struct resolved_path *resolved)
{
    buffer_free(&resolved->path);
    buffer_free(&resolved->aliases);
    close_descriptor(&resolved->parent);
    close_descriptor(&resolved->object);
    free(resolved->name);
    *resolved = RESOLVED_PATH_EMPTY;
}

int reopen(int fd, int flags, mode_t mode)
{
    char number[16];

    snprintf(number, sizeof number, "%d", fd);
    return open_resolving(name_own_descriptors(), number, flags, mode, 0);
}

int resolved_adopt(const struct caches *caches, struct resolved_path *resolved, int fd)
{
    close_descriptor(&resolved->object);
    resolved->object = fd;
    /* Landlock is what keeps a program from wandering off through /proc/PID/root. */
    resolved->elsewhere = !features.landlock && !mount_is_ours(mount_of(fd, ""));
    if (fstat(fd, &resolved->status) < 0)
        return negative_errno();

    int result = name_descriptor(fd, &resolved->status, &resolved->path, &resolved->nameless,
                                 &resolved->unlinked);
    resolved->by_mirror = cache_unmirror(caches, &resolved->path);
    resolved->layer = resolved->by_mirror                         ? LAYER_OWN
                      : cache_of(caches, resolved_text(resolved)) ? LAYER_LENT
                                                                  : LAYER_NONE;
    return result;
}

void resolved_spell_out(struct resolved_path *resolved)
{
    if (resolved->nameless || resolved_text(resolved)[0] != '/')
        return;
    resolved->ambiguous = !caseless_lengthen(&resolved->path);
    resolved->ignores_case = caseless_mount_holds(resolved_text(resolved));
}

int resolved_copy(struct resolved_path *resolved, const struct resolved_path *other)
{
    close_descriptor(&resolved->object);
    buffer_truncate(&resolved->path, 0);
    buffer_add_text(&resolved->path, resolved_text(other));
    resolved->status = other->status;
    resolved->nameless = other->nameless;
    resolved->layer = other->layer;
    resolved->by_mirror = other->by_mirror;
    resolved->view = other->view;
    resolved->view_depth = other->view_depth;
    resolved->elsewhere = other->elsewhere;
    resolved->object = or_errno(fcntl(other->object, F_DUPFD_CLOEXEC, 0));
    return resolved->object < 0 ? resolved->object : 0;
}

int resolved_pin(struct resolved_path *resolved)
{
    AS_SUPERVISOR_IF(resolved->own_proc);

    if (resolved->missing)
        return resolved->missing;
    if (resolved->object >= 0)
        return resolved->object;
    resolved->object = open_resolving(resolved->parent, resolved->name, O_PATH | O_NOFOLLOW, 0,
                                      RESOLVE_NO_SYMLINKS);
    /* Any look-up may have put a hard link to the real file in place of an outdated one. */
    if (resolved->object >= 0 && resolved->layer == LAYER_OWN)
        fstat(resolved->object, &resolved->status);
    return resolved->object;
}

int resolved_open(const struct resolved_path *resolved, int flags, mode_t mode)
{
    AS_SUPERVISOR_IF(resolved->own_proc);
    bool insists = resolved->presumed && resolved_is(resolved, S_IFREG) && features.open_regular;

    /* RESOLVE_NO_SYMLINKS rather than O_NOFOLLOW, which would show in the caller's F_GETFL. */
    if (resolved->object < 0)
        return open_resolving(resolved->parent, resolved->name,
                              flags | (insists ? (int64_t)OPENAT2_REGULAR : 0), mode,
                              RESOLVE_NO_SYMLINKS);
    if (!(flags & O_NOFOLLOW) || !resolved_is(resolved, S_IFDIR))
        return reopen(resolved->object, flags & ~O_NOFOLLOW, mode);

    /* A trailing slash follows the handle in spite of the flag, which F_GETFL must show. */
    char slashed[sizeof(struct handle) + 1];
    snprintf(slashed, sizeof slashed, "%s/", handle_of(resolved->object).path);
    return open_resolving(AT_FDCWD, slashed, flags, mode, 0);
}
