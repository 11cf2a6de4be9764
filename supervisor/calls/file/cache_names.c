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

static int settle_folder(struct caches *caches, const char *path, enum depth depth, int level);

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int settle_entry(struct caches *caches, int folder, const char *path, enum depth depth,
                        int level)
{
    AUTO_RESOLVED_PATH struct resolved_path entry = RESOLVED_PATH_EMPTY;

    if (cache_find(caches, path, &entry) < 0)
        return 0;
    if (resolved_is(&entry, S_IFDIR) && depth == FOR_MOVING)
        return settle_folder(caches, path, depth, level + 1);
    if (resolved_is(&entry, S_IFDIR)) {
        AUTO_CLOSE int made = mirror_folder(caches, path);
        return made < 0 ? made : 0;
    }
    if (!cache_is_loan(folder, entry.name, path) ||
        (depth == FOR_LISTING && entry.status.st_size > LARGEST_SHOWN))
        return 0;

    AUTO_REPLICA struct replica replica = REPLICA_NONE;
    int result = resolved_pin(&entry);
    if (result >= 0)
        result = replica_make(&replica, entry.object, folder);
    return result < 0 ? result : replica_install(&replica, entry.name);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int settle_folder(struct caches *caches, const char *path, enum depth depth, int level)
{
    AUTO_CLOSE int folder = level < DEEPEST ? mirror_fill(caches, path) : -EXDEV;
    int fd = folder < 0 ? folder : reopen(folder, O_RDONLY | O_DIRECTORY, 0);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int result = fd < 0 ? fd : 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        bool is_settled =
            entry->d_type == DT_REG || (entry->d_type == DT_DIR && depth == FOR_LISTING);

        if (!is_settled && !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..")) {
            AUTO_FREE char *inside = must_format("%s/%s", path, entry->d_name);

            result = settle_entry(caches, folder, inside, depth, level) ?: result;
        }
    }
    return result;
}

static bool has_real_folder(const struct caches *caches, const struct resolved_path *resolved)
{
    AUTO_CLOSE int real = cache_open_real(resolved_text(resolved));

    return real >= 0 && !cache_is_removed(caches, resolved_text(resolved));
}

int cache_names_show(struct caches *caches, struct resolved_path *resolved)
{
    if (!resolved->layer || !resolved_is(resolved, S_IFDIR))
        return 0;

    /* A descriptor or a working directory can be the real folder, though the project has its own.
     */
    int own = cache_open_own(caches, resolved_text(resolved));
    if (own < 0)
        return 0;
    close_descriptor(&resolved->object);
    resolved->object = own;

    int result = has_real_folder(caches, resolved)
                     ? settle_folder(caches, resolved_text(resolved), FOR_LISTING, 0)
                     : 0;
    return result == -EACCES ? 0 : result;
}

/* Puts the entry in the mirror, so that the kernel gives its own errors, such as ENOTEMPTY. */
static int bring_in(struct caches *caches, const struct resolved_path *resolved)
{
    if (resolved->missing || resolved->parent < 0)
        return resolved->missing ? 0 : resolved->parent;
    if (!resolved_is(resolved, S_IFDIR))
        return resolved->layer == LAYER_LENT
                   ? mirror_lend(resolved->parent, resolved_text(resolved))
                   : 0;
    if (!has_real_folder(caches, resolved))
        return 0;

    AUTO_CLOSE int folder = mirror_fill(caches, resolved_text(resolved));
    return folder < 0 ? folder : 0;
}

int cache_names_remove(struct caches *caches, const struct resolved_path *resolved, int flags)
{
    int result = resolved_is(resolved, S_IFDIR) && !flags ? -EISDIR : bring_in(caches, resolved);

    if (result == 0)
        result = or_errno(unlinkat(resolved->parent, resolved->name, flags));
    return result < 0 ? result : mirror_remove(caches, resolved_text(resolved));
}

static int bring_in_whole(struct caches *caches, const struct resolved_path *resolved)
{
    int result = bring_in(caches, resolved);

    if (result < 0 || (resolved->layer == LAYER_OWN && !has_real_folder(caches, resolved)))
        return result;
    return settle_entry(caches, resolved->parent, resolved_text(resolved), FOR_MOVING, 0);
}

static int check_way(struct call *call, const struct resolved_path *resolved)
{
    if (!caches_lie_beneath(call->inquiry.gate->files.caches, resolved_text(resolved)))
        return 0;
    if (resolved->layer)
        return -EXDEV;
    return gate_refuse(&call->inquiry, EACCES, RULE_PROTECTED, "the way to a package cache");
}

void cache_names_respell_target(const struct caches *caches, const struct resolved_path *link,
                                struct buffer *target)
{
    AUTO_BUFFER struct buffer real = {0};

    buffer_add_text(&real, buffer_text(target));
    if (!link->layer && cache_unmirror(caches, &real) && cache_is_fresh(caches, buffer_text(&real)))
        cache_unmirror(caches, target);
}

int cache_names_check_symlink(struct call *call, const struct resolved_path *resolved,
                              const char *target)
{
    if (resolved->layer || !caches_may_be_led_to(call->inquiry.gate->files.caches, target))
        return check_way(call, resolved);
    return gate_refuse(&call->inquiry, EACCES, RULE_PROTECTED,
                       "what runs wrote in a cache to programs outside, as this link would");
}

int cache_names_check_link(struct call *call)
{
    char target[PATH_MAX + 1] = "";

    if (resolved_is(&call->resolved[0], S_IFLNK) &&
        readlinkat(call->resolved[0].object, "", target, PATH_MAX) < 0)
        return negative_errno();
    return cache_names_check_symlink(call, &call->resolved[1], target);
}

int cache_names_prepare_move(struct call *call, bool exchanges)
{
    const struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];

    if (!from->layer && !to->layer)
        return 0;
    /* The caches pass for a file system of their own, so undo never moves a file there. */
    if (!from->layer || !to->layer ||
        caches_lie_beneath(call->inquiry.gate->files.caches, resolved_text(from)) ||
        caches_lie_beneath(call->inquiry.gate->files.caches, resolved_text(to)))
        return -EXDEV;
    return bring_in_whole(call->inquiry.gate->files.caches, from)
               ?: exchanges ? bring_in_whole(call->inquiry.gate->files.caches, to)
                            : bring_in(call->inquiry.gate->files.caches, to);
}

int cache_names_check_move(struct call *call)
{
    return check_way(call, &call->resolved[0]) ?: check_way(call, &call->resolved[1]);
}

int cache_names_moved(struct caches *caches, const struct resolved_path *from,
                      const struct resolved_path *to)
{
    if (!from->layer)
        return 0;
    return mirror_remove(caches, resolved_text(from))
               ?: to->missing ? 0
                              : mirror_remove(caches, resolved_text(to));
}
