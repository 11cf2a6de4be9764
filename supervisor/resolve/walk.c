/* Resolves a path as the kernel would for the caller. */
#include "supervisor/resolve/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "supervisor/resolve/cache_walk.h"
#include "supervisor/resolve/mounts.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/view.h"
#include "supervisor/resolve/walker.h"
#include "supervisor/tracee/descriptor.h"

enum {
    ARRIVED = 1, /* beside 0, to go on, and negative errnos */
};

static void walker_clear(struct walker *walker)
{
    free(walker->text);
    resolved_clear(&walker->scope);
}

static int here(struct walker *walker)
{
    if (walker->resolved->object < 0)
        walker->resolved->object = or_errno(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
    return walker->resolved->object;
}

static bool crosses_mount(struct walker *walker, int directory, const char *name)
{
    return walker->resolve & RESOLVE_NO_XDEV &&
           (walker->mount ?: mount_of(here(walker), "")) != mount_of(directory, name);
}

static void move_to(struct walker *walker, int fd)
{
    close_descriptor(&walker->resolved->object);
    walker->resolved->object = fd;
}

static int go_to_root(struct walker *walker)
{
    struct buffer *path = &walker->resolved->path;

    if (walker->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    if (walker->resolve & RESOLVE_IN_ROOT)
        return crosses_mount(walker, walker->scope.object, "")
                   ? -EXDEV
                   : resolved_copy(walker->resolved, &walker->scope);
    if (walker->links && crosses_mount(walker, AT_FDCWD, "/"))
        return -EXDEV;
    buffer_truncate(path, 0);
    buffer_add_byte(path, '/');
    walker->resolved->elsewhere = false;
    walker->resolved->view = NULL;
    walker->resolved->layer = LAYER_NONE;
    walker->resolved->by_mirror = false;
    move_to(walker, -1);
    return 0;
}

int walker_continue_with(struct walker *walker, struct buffer *text)
{
    free(walker->text);
    walker->text = walker->rest = buffer_take(text);
    return walker->text[0] == '/' ? go_to_root(walker) : 0;
}

/* A detour from the root, into or out of a rewrite, is no part of the way that the caller limits.
 */
static int redirect(struct walker *walker, struct buffer *text, size_t tail, bool moves)
{
    bool under_way = walker->resolve != walker->route->resolve;

    if (walker->resolve & RESOLVE_NO_XDEV && !walker->mount)
        walker->mount = mount_of(here(walker), "");
    walker->resolve &= ~(unsigned)(SCOPED | RESOLVE_NO_XDEV);
    walker->detour_tail = under_way ? MIN(tail, walker->detour_tail) : tail;
    walker->resolved->redirected |= moves;
    walker->resolved->held = walker->stepping = false;
    return walker_continue_with(walker, text);
}

static bool is_at_scope(const struct walker *walker)
{
    return walker->resolve & SCOPED &&
           view_seen_length(walker->resolved) <= view_seen_length(&walker->scope);
}

/*
 * A descriptor can be of something that a rewrite hides, and then only its name counts. A file that
 * is open already gives nothing new, but a folder is "held" by merely standing in it.
 */
int walker_enter_view(struct walker *walker)
{
    AUTO_BUFFER struct buffer text = {0};

    if (view_adopt(walker->files->views, walker->resolved) ||
        (walker->resolved->held && !resolved_is(walker->resolved, S_IFDIR)))
        return 0;
    buffer_format(&text, "%s%s%s", resolved_text(walker->resolved), *walker->rest ? "/" : "",
                  walker->rest);
    return ++walker->links > MOST_LINKS ? -ELOOP
                                        : redirect(walker, &text, strlen(walker->rest), true);
}

static int begin(struct walker *walker)
{
    const struct route *route = walker->route;
    struct resolved_path *resolved = walker->resolved;

    if (route->text[0] == '/' && !(route->resolve & RESOLVE_IN_ROOT))
        return go_to_root(walker);

    int fd = descriptor_pin(walker->thread, route->directory);
    int result = fd < 0 ? fd : resolved_adopt(walker->files->caches, resolved, fd);
    if (fd >= 0 && route->text[0] && (!resolved_is(resolved, S_IFDIR) || resolved->nameless))
        return -ENOTDIR;
    if (result < 0)
        return result;
    if (route->resolve & SCOPED) {
        view_adopt(walker->files->views, resolved);
        result = resolved_copy(&walker->scope, resolved);
    }
    return result < 0 ? result : walker_enter_view(walker);
}

/* Crosses all the folders before the last component in one call, if none of them is a link. */
static int leap(struct walker *walker)
{
    struct resolved_path *resolved = walker->resolved;
    char *last = walker->rest + strlen(walker->rest);

    while (last > walker->rest && last[-1] == '/')
        last--;
    while (last > walker->rest && last[-1] != '/')
        last--;
    if (last == walker->rest)
        return 0;

    AUTO_BUFFER struct buffer goal = {.limit = LONGEST_PATH};
    buffer_add(&goal, resolved->path.data, resolved->path.length);
    name_extend(&goal, walker->rest, last);
    if (cache_lies_on_way(walker->files->caches, resolved, &goal)) {
        walker->stepping =
            strstr(walker->rest, "..") || !cache_leap(walker->files->caches, resolved, &goal);
        walker->rest = walker->stepping ? walker->rest : last;
        return 0;
    }

    char text[PATH_MAX];
    size_t length = (size_t)(last - walker->rest), rooted = resolved->object < 0;
    if (length + rooted >= sizeof text)
        return 0;
    text[0] = '/';
    *(char *)mempcpy(text + rooted, walker->rest, length) = '\0';

    int fd = open_resolving(rooted ? AT_FDCWD : resolved->object, text, O_PATH | O_DIRECTORY, 0,
                            RESOLVE_NO_SYMLINKS);
    if (fd == -ENOENT)
        return fd;
    if (fd < 0) {
        walker->stepping = true;
        return 0;
    }
    move_to(walker, fd);
    name_extend(&resolved->path, walker->rest, last);
    walker->rest = last;
    return 0;
}

static int step_to_dots(struct walker *walker, const char *name)
{
    struct resolved_path *resolved = walker->resolved;
    bool up = name[1] == '.';

    if (up && is_at_scope(walker)) {
        if (walker->resolve & RESOLVE_BENEATH)
            return -EXDEV;
        up = false;
    }

    int fd =
        open_resolving(here(walker), up ? ".." : ".", O_PATH, 0, walker->resolve & RESOLVE_NO_XDEV);
    if (fd < 0)
        return fd;
    move_to(walker, fd);
    if (up)
        name_pop(&resolved->path);
    if ((fd = cache_step_back(walker->files->caches, resolved)) < 0)
        return fd;
    return walker->mount && crosses_mount(walker, fd, "") ? -EXDEV : 0;
}

static int arrive_at_name(struct walker *walker, const char *name)
{
    struct resolved_path *resolved = walker->resolved;

    if (resolved->path.length >= PATH_MAX && !resolved->dots)
        name_remember(resolved->object, name);
    resolved->parent = take_descriptor(&resolved->object);
    resolved->name = must_copy_bytes(name, strlen(name) + (*walker->rest == '/'));
    if (*walker->rest)
        resolved->name[strlen(name)] = '/';
    return cache_arrive(walker->files->caches, resolved,
                        walker->route->flags & (WALK_NAME | WALK_CREATE))
               ?: ARRIVED;
}

static int step_to_name(struct walker *walker, const char *name, bool last)
{
    struct resolved_path *resolved = walker->resolved;
    unsigned flags = walker->route->flags;
    bool slashed = *walker->rest == '/';

    name_push(&resolved->path, name, strlen(name));
    if (resolved->path.overflowed)
        return -ENAMETOOLONG;
    if (!cache_step(walker->files->caches, resolved))
        resolved->missing =
            or_errno(fstatat(resolved->object, name, &resolved->status, AT_SYMLINK_NOFOLLOW));

    /* A folder that may not be searched fails the walk itself, before the call's own checks. */
    if (resolved->missing == -EACCES)
        return -EACCES;
    if (last && flags & WALK_NAME)
        return arrive_at_name(walker, name);
    if (last && flags & WALK_CREATE && (slashed || resolved->missing == -ENOENT))
        return slashed ? -EISDIR : arrive_at_name(walker, name);
    if (resolved->missing)
        return resolved->missing;
    if (crosses_mount(walker, resolved->object, name))
        return -EXDEV;
    if (resolved_is(resolved, S_IFLNK) && (slashed || flags & WALK_FOLLOW))
        return walker_follow(walker, name, last);
    if (slashed && !resolved_is(resolved, S_IFDIR))
        return -ENOTDIR;
    if (last)
        return arrive_at_name(walker, name);

    int fd = open_resolving(resolved->object, name, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    if (fd >= 0)
        move_to(walker, fd);
    return fd < 0 ? fd : 0;
}

/* The text is used up: it ended in dots or a magic link, or was "/" or empty. */
static int arrive_at_object(struct walker *walker)
{
    struct resolved_path *resolved = walker->resolved;
    int result = cache_arrive_at_object(walker->files->caches, resolved);

    if (result < 0 || (result = here(walker)) < 0)
        return result;
    if (fstat(resolved->object, &resolved->status) < 0)
        return negative_errno();
    resolved->dots = walker->route->flags & WALK_NAME;
    return resolved->dots ? arrive_at_name(walker, "/") : ARRIVED;
}

/* A rewrite must be seen to begin and end, and ".." could lead into or out of one. */
static bool may_leap(const struct walker *walker)
{
    return !walker->stepping && !walker->route->resolve &&
           !(views_exist(walker->files->views) &&
             (walker->crossing.entering || strstr(walker->rest, "..")));
}

/* Returns 1 if the walk has been set on another way. */
static int cross(struct walker *walker)
{
    AUTO_BUFFER struct buffer text = {0};
    unsigned flags = walker->route->flags;
    int result = flags & WALK_TARGET
                     ? 0
                     : view_cross(walker->files->views, walker->resolved, &walker->crossing,
                                  walker->rest, flags & WALK_NAME, &text);
    const struct view *entering = walker->crossing.entering;

    if (result <= 0 || (!entering && is_at_scope(walker)))
        return MIN(result, 0);

    const char *after_dots = walker->rest + strspn(walker->rest, ".");
    result =
        redirect(walker, &text,
                 entering ? walker->crossing.tail : strlen(after_dots + strspn(after_dots, "/")),
                 view_moves(walker->resolved->view) || view_moves(entering));
    return result < 0 ? result : 1;
}

/* As with a mount, the way to a stand-in is not the caller's, who may have become another user. */
static bool is_on_private_way(const struct walker *walker)
{
    return walker->crossing.entering && walker->crossing.entering->target != TARGET_PATH;
}

static int step(struct walker *walker)
{
    struct resolved_path *resolved = walker->resolved;

    walker->rest += strspn(walker->rest, "/");
    if (!*walker->rest)
        return arrive_at_object(walker);

    int result = cross(walker);
    if (result == 0 && resolved->object < 0 && may_leap(walker))
        result = walker_follow_from_root(walker);
    if (result != 0)
        return MIN(result, 0);

    result = may_leap(walker) ? leap(walker) : 0;
    if (result < 0 || (result = here(walker)) < 0)
        return result;

    size_t length = strcspn(walker->rest, "/");
    AUTO_FREE char *name = must_copy_bytes(walker->rest, length);
    walker->rest += length;
    size_t left = strlen(walker->rest + strspn(walker->rest, "/"));
    bool last = left == 0;
    if (left <= walker->detour_tail)
        walker->resolve = walker->route->resolve;

    AS_SUPERVISOR_IF(procfs_is_own(walker->thread, resolved_text(resolved)) ||
                     is_on_private_way(walker));
    if (!text_equal(name, ".") && !text_equal(name, ".."))
        return step_to_name(walker, name, last);
    if (!last || !(walker->route->flags & WALK_NAME))
        return step_to_dots(walker, name);
    if (faccessat(resolved->object, ".", F_OK, AT_EACCESS) < 0)
        return negative_errno();
    resolved->dots = true;
    return arrive_at_name(walker, name);
}

/*
 * Opening with O_PATH is not trapped, so a caller can name what a process with more rights has
 * open. If that has no name for a rule to go by, the caller must have it open itself.
 */
static bool is_known_by_path_only(struct thread *thread, const struct route *route,
                                  const struct resolved_path *resolved)
{
    struct stat status;

    if (resolved->held || resolved->parent >= 0 || resolved_is(resolved, S_IFDIR) ||
        !(resolved->unlinked || resolved->nameless))
        return false;

    AUTO_CLOSE int fd = *route->text ? -EBADF : descriptor_pin_open(thread, route->directory);
    return fd < 0 || fstat(fd, &status) < 0 || !same_file(&status, &resolved->status);
}

int walk_once(const struct file_space *files, struct thread *thread, const struct route *route,
              struct resolved_path *resolved)
{
    CLEANUP(walker_clear)
    struct walker walker = {.files = files,
                            .thread = thread,
                            .route = route,
                            .resolved = resolved,
                            .resolve = route->resolve,
                            .scope = RESOLVED_PATH_EMPTY};

    if (!route->text[0] && !(route->flags & WALK_EMPTY))
        return -ENOENT;
    walker.text = walker.rest = must_copy(route->text);

    int result = begin(&walker);
    while (result == 0)
        result = step(&walker);
    /* After a failure the path is completed as text: first the rest of any target, then its tail.
     */
    const char *end = strchr(walker.rest, '\0');
    const char *tail = walker.crossing.entering
                           ? end - MIN(walker.crossing.tail, strlen(walker.rest))
                           : walker.rest;
    bool completes = result < 0 && resolved->path.length && !resolved->nameless;
    if (completes)
        name_extend(&resolved->path, walker.rest, tail);
    view_arrive(resolved, &walker.crossing);
    if (completes)
        name_extend(&resolved->path, tail, end);
    resolved_spell_out(resolved);
    if (result >= 0 && (walker.links || !(route->flags & WALK_TARGET)))
        result = view_confine(files->views, resolved);
    if (result < 0 || resolved->path.overflowed)
        return result < 0 ? result : -ENAMETOOLONG;

    if (!resolved->missing && !resolved->nameless && !resolved->dots)
        procfs_keep_out(thread, resolved,
                        resolved->object < 0 ? resolved->parent : resolved->object);
    if (label_rank(thread->label) && is_known_by_path_only(thread, route, resolved))
        resolved->foreign = resolved->above = true;
    resolved->own_proc = procfs_is_own(thread, resolved_text(resolved));
    return resolved->foreign ? -EACCES : 0;
}
