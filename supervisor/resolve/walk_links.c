/* Follows a symlink, or one of /proc's magic links, as the kernel would for the caller. */
#include <fcntl.h>
#include <limits.h>

#include "base/caseless.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/path.h"
#include "supervisor/resolve/cache_walk.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/root_links.h"
#include "supervisor/resolve/sticky.h"
#include "supervisor/resolve/walker.h"

static void note_alias(struct walker *walker)
{
    struct resolved_path *resolved = walker->resolved;
    AUTO_BUFFER struct buffer alias = {.limit = LONGEST_PATH};

    buffer_add(&alias, resolved->path.data, resolved->path.length);
    name_extend(&alias, walker->rest, strchr(walker->rest, '\0'));
    caseless_lengthen(&alias);
    if (!alias.overflowed && !path_beneath(alias.data, "/proc"))
        buffer_add(&resolved->aliases, alias.data, alias.length + 1);
}

/* Follows a link like /proc/PID/fd/3, which leads to an object and not to a name. */
static int jump(struct walker *walker, const char *name)
{
    struct resolved_path *resolved = walker->resolved;
    AUTO_FREE char *link = must_copy(resolved_text(resolved));

    if (walker->resolve & (RESOLVE_NO_MAGICLINKS | SCOPED))
        return walker->resolve & RESOLVE_NO_MAGICLINKS ? -ELOOP : -EXDEV;

    int fd = open_resolving(resolved->object, name, O_PATH, 0, walker->resolve & RESOLVE_NO_XDEV);
    int result = fd < 0 ? fd : resolved_adopt(walker->files->caches, resolved, fd);
    if (result < 0)
        return result;
    if (*walker->rest && (!resolved_is(resolved, S_IFDIR) || resolved->nameless))
        return -ENOTDIR;
    resolved->held = false;
    if (!*walker->rest)
        procfs_note_holding(link, resolved);
    return walker_enter_view(walker);
}

static int splice_target(struct walker *walker, const char *name)
{
    struct resolved_path *resolved = walker->resolved;
    AUTO_BUFFER struct buffer target = {0};

    if (!procfs_read_self(walker->thread, resolved_text(resolved), &target)) {
        char text[PATH_MAX];
        ssize_t length = readlinkat(resolved->object, name, text, sizeof text);

        if (length <= 0)
            return length < 0 ? negative_errno() : -ENOENT;
        buffer_add(&target, text, (size_t)length);
    }
    buffer_add_text(&target, walker->rest);
    name_pop(&resolved->path);

    int result = cache_step_back(walker->files->caches, resolved);
    return result < 0 ? result : walker_continue_with(walker, &target);
}

int walker_follow_from_root(struct walker *walker)
{
    AUTO_BUFFER struct buffer text = {0};
    char followed[PATH_MAX];

    if (!root_link_follow(walker->files, walker->rest, followed))
        return 0;
    if (++walker->links > MOST_LINKS)
        return -ELOOP;
    note_alias(walker);
    buffer_add_text(&text, followed);
    return walker_continue_with(walker, &text) ?: 1;
}

int walker_follow(struct walker *walker, const char *name, bool last)
{
    struct resolved_path *resolved = walker->resolved;
    const char *entry;

    if (++walker->links > MOST_LINKS)
        return -ELOOP;
    if (last && sticky_forbids_following(resolved->object, &resolved->status))
        return -EACCES;
    if (walker->resolve & RESOLVE_NO_SYMLINKS)
        return -ELOOP;
    if (procfs_keep_out(walker->thread, resolved, resolved->object))
        return -EACCES;

    walker->stepping = false;
    note_alias(walker);
    return procfs_owner(resolved_text(resolved), &entry) ? jump(walker, name)
                                                         : splice_target(walker, name);
}
