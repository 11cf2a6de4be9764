/* Resolves a path as the kernel would for the caller. */
#include "supervisor/resolve/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/param.h>

#include "base/caseless.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/cache_walk.h"
#include "supervisor/resolve/mounts.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"

enum {
    MOST_LINKS = 40,
    SCOPED = RESOLVE_BENEATH | RESOLVE_IN_ROOT,
    ARRIVED = 1, /* beside 0, to go on, and negative errnos */
};

/*
 * The folder reached so far is place->object, and place->path is its real path. While the walk is
 * at "/" the descriptor may be -1, which saves opening the root for every absolute path.
 */
struct walker {
    struct thread *thread;
    const struct route *route;
    struct place *place;
    char *text;
    char *rest; /* what is left of the text */
    int links;
    bool stepping;      /* a link lies ahead, so go one component at a time */
    unsigned resolve;   /* the route's flags, less those that do not bind a detour */
    size_t detour_tail; /* how much of the text is left when that ends */
    uint64_t mount;     /* that RESOLVE_NO_XDEV confines to, once a detour has left it */
    struct place scope; /* the folder that RESOLVE_BENEATH or RESOLVE_IN_ROOT confines to */
    struct crossing crossing;
};

static void walker_clear(struct walker *walker)
{
    free(walker->text);
    place_clear(&walker->scope);
}

static int here(struct walker *walker)
{
    if (walker->place->object < 0)
        walker->place->object = or_errno(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
    return walker->place->object;
}

static bool crosses_mount(struct walker *walker, int directory, const char *name)
{
    return walker->resolve & RESOLVE_NO_XDEV &&
           (walker->mount ?: mount_of(here(walker), "")) != mount_of(directory, name);
}

static void move_to(struct walker *walker, int fd)
{
    close_descriptor(&walker->place->object);
    walker->place->object = fd;
}

/* Extends a path by text that holds no link, so that ".." just takes a component off. */
static void extend(struct buffer *path, const char *text, const char *end)
{
    for (text += strspn(text, "/"); text < end; text += strspn(text, "/")) {
        size_t length = strcspn(text, "/");

        if (length == 2 && text[0] == '.' && text[1] == '.')
            name_pop(path);
        else if (length != 1 || text[0] != '.')
            name_push(path, text, length);
        text += length;
    }
}

static int go_to_root(struct walker *walker)
{
    struct buffer *path = &walker->place->path;

    if (walker->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    if (walker->resolve & RESOLVE_IN_ROOT)
        return crosses_mount(walker, walker->scope.object, "")
                   ? -EXDEV
                   : place_copy(walker->place, &walker->scope);
    if (walker->links && crosses_mount(walker, AT_FDCWD, "/"))
        return -EXDEV;
    buffer_truncate(path, 0);
    buffer_add_byte(path, '/');
    walker->place->elsewhere = false;
    walker->place->view = NULL;
    walker->place->layer = LAYER_NONE;
    walker->place->by_mirror = false;
    move_to(walker, -1);
    return 0;
}

static int continue_with(struct walker *walker, struct buffer *text)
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
    walker->place->redirected |= moves;
    walker->place->held = walker->stepping = false;
    return continue_with(walker, text);
}

static bool is_at_scope(const struct walker *walker)
{
    return walker->resolve & SCOPED &&
           view_seen_length(walker->place) <= view_seen_length(&walker->scope);
}

/*
 * A descriptor can be of something that a rewrite hides, and then only its name counts. A file that
 * is open already gives nothing new, but a folder is "held" by merely standing in it.
 */
static int enter_view(struct walker *walker)
{
    AUTO_BUFFER struct buffer text = {0};

    if (view_adopt(walker->place) || (walker->place->held && !place_is(walker->place, S_IFDIR)))
        return 0;
    buffer_format(&text, "%s%s%s", place_path(walker->place), *walker->rest ? "/" : "",
                  walker->rest);
    return ++walker->links > MOST_LINKS ? -ELOOP
                                        : redirect(walker, &text, strlen(walker->rest), true);
}

static int begin(struct walker *walker)
{
    const struct route *route = walker->route;
    struct place *place = walker->place;

    if (route->text[0] == '/' && !(route->resolve & RESOLVE_IN_ROOT))
        return go_to_root(walker);

    int fd = descriptor_pin(walker->thread, route->directory);
    int result = fd < 0 ? fd : place_adopt(place, fd);
    if (fd >= 0 && route->text[0] && (!place_is(place, S_IFDIR) || place->nameless))
        return -ENOTDIR;
    if (result < 0)
        return result;
    if (route->resolve & SCOPED) {
        view_adopt(place);
        result = place_copy(&walker->scope, place);
    }
    return result < 0 ? result : enter_view(walker);
}

/* Crosses all the folders before the last component in one call, if none of them is a link. */
static int leap(struct walker *walker)
{
    struct place *place = walker->place;
    char *last = walker->rest + strlen(walker->rest);

    while (last > walker->rest && last[-1] == '/')
        last--;
    while (last > walker->rest && last[-1] != '/')
        last--;
    if (last == walker->rest)
        return 0;

    AUTO_BUFFER struct buffer goal = {.limit = LONGEST_PATH};
    buffer_add(&goal, place->path.data, place->path.length);
    extend(&goal, walker->rest, last);
    if (cache_lies_on_way(place, &goal)) {
        walker->stepping = strstr(walker->rest, "..") || !cache_leap(place, &goal);
        walker->rest = walker->stepping ? walker->rest : last;
        return 0;
    }

    char text[PATH_MAX];
    size_t length = (size_t)(last - walker->rest), rooted = place->object < 0;
    if (length + rooted >= sizeof text)
        return 0;
    text[0] = '/';
    *(char *)mempcpy(text + rooted, walker->rest, length) = '\0';

    int fd = open_resolving(rooted ? AT_FDCWD : place->object, text, O_PATH | O_DIRECTORY, 0,
                            RESOLVE_NO_SYMLINKS);
    if (fd == -ENOENT)
        return fd;
    if (fd < 0) {
        walker->stepping = true;
        return 0;
    }
    move_to(walker, fd);
    extend(&place->path, walker->rest, last);
    walker->rest = last;
    return 0;
}

static int step_to_dots(struct walker *walker, const char *name)
{
    struct place *place = walker->place;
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
        name_pop(&place->path);
    if ((fd = cache_step_back(place)) < 0)
        return fd;
    return walker->mount && crosses_mount(walker, fd, "") ? -EXDEV : 0;
}

/* fs.protected_symlinks: a stranger's link in a folder like /tmp is not followed at a path's end.
 */
static bool is_protected_link(int folder, const struct stat *link)
{
    AUTO_BUFFER struct buffer setting = {0};
    struct stat status;

    if (link->st_uid == identity_file_user() || fstat(folder, &status) < 0 ||
        (status.st_mode & (S_ISVTX | S_IWOTH)) != (S_ISVTX | S_IWOTH) ||
        status.st_uid == link->st_uid)
        return false;

    AS_SUPERVISOR;
    file_read(AT_FDCWD, "/proc/sys/fs/protected_symlinks", &setting);
    return buffer_text(&setting)[0] != '0';
}

static void note_alias(struct walker *walker)
{
    struct place *place = walker->place;
    AUTO_BUFFER struct buffer alias = {.limit = LONGEST_PATH};

    buffer_add(&alias, place->path.data, place->path.length);
    extend(&alias, walker->rest, strchr(walker->rest, '\0'));
    caseless_lengthen(&alias);
    if (!alias.overflowed && !path_beneath(alias.data, "/proc"))
        buffer_add(&place->aliases, alias.data, alias.length + 1);
}

/* Follows a link like /proc/PID/fd/3, which leads to an object and not to a name. */
static int jump(struct walker *walker, const char *name)
{
    struct place *place = walker->place;
    AUTO_FREE char *link = must_copy(place_path(place));

    if (walker->resolve & (RESOLVE_NO_MAGICLINKS | SCOPED))
        return walker->resolve & RESOLVE_NO_MAGICLINKS ? -ELOOP : -EXDEV;

    int fd = open_resolving(place->object, name, O_PATH, 0, walker->resolve & RESOLVE_NO_XDEV);
    int result = fd < 0 ? fd : place_adopt(place, fd);
    if (result < 0)
        return result;
    if (*walker->rest && (!place_is(place, S_IFDIR) || place->nameless))
        return -ENOTDIR;
    place->held = !*walker->rest && procfs_link_is_held(link, place->object);
    return enter_view(walker);
}

static int splice_target(struct walker *walker, const char *name)
{
    struct place *place = walker->place;
    AUTO_BUFFER struct buffer target = {0};

    if (!procfs_read_self(walker->thread, place_path(place), &target)) {
        char text[PATH_MAX];
        ssize_t length = readlinkat(place->object, name, text, sizeof text);

        if (length <= 0)
            return length < 0 ? negative_errno() : -ENOENT;
        buffer_add(&target, text, (size_t)length);
    }
    buffer_add_text(&target, walker->rest);
    name_pop(&place->path);

    int result = cache_step_back(place);
    return result < 0 ? result : continue_with(walker, &target);
}

static int follow(struct walker *walker, const char *name, bool last)
{
    struct place *place = walker->place;
    const char *entry;

    if (++walker->links > MOST_LINKS)
        return -ELOOP;
    if (last && is_protected_link(place->object, &place->status))
        return -EACCES;
    if (walker->resolve & RESOLVE_NO_SYMLINKS)
        return -ELOOP;
    place->foreign =
        procfs_is_foreign(walker->thread, place_path(place), &place->status, place->object);
    if (place->foreign)
        return -EACCES;

    walker->stepping = false;
    note_alias(walker);
    return procfs_owner(place_path(place), &entry) ? jump(walker, name)
                                                   : splice_target(walker, name);
}

static int arrive_at_name(struct walker *walker, const char *name)
{
    struct place *place = walker->place;

    if (place->path.length >= PATH_MAX && !place->dots)
        name_remember(place->object, name);
    place->parent = take_descriptor(&place->object);
    place->name = must_copy_bytes(name, strlen(name) + (*walker->rest == '/'));
    if (*walker->rest)
        place->name[strlen(name)] = '/';
    return cache_arrive(place, walker->route->flags & (WALK_NAME | WALK_CREATE)) ?: ARRIVED;
}

static int step_to_name(struct walker *walker, const char *name, bool last)
{
    struct place *place = walker->place;
    unsigned flags = walker->route->flags;
    bool slashed = *walker->rest == '/';

    name_push(&place->path, name, strlen(name));
    if (place->path.overflowed)
        return -ENAMETOOLONG;
    if (!cache_step(place))
        place->missing =
            or_errno(fstatat(place->object, name, &place->status, AT_SYMLINK_NOFOLLOW));

    /* A folder that may not be searched fails the walk itself, before the call's own checks. */
    if (place->missing == -EACCES)
        return -EACCES;
    if (last && flags & WALK_NAME)
        return arrive_at_name(walker, name);
    if (last && flags & WALK_CREATE && (slashed || place->missing == -ENOENT))
        return slashed ? -EISDIR : arrive_at_name(walker, name);
    if (place->missing)
        return place->missing;
    if (crosses_mount(walker, place->object, name))
        return -EXDEV;
    if (place_is(place, S_IFLNK) && (slashed || flags & WALK_FOLLOW))
        return follow(walker, name, last);
    if (slashed && !place_is(place, S_IFDIR))
        return -ENOTDIR;
    if (last)
        return arrive_at_name(walker, name);

    int fd = open_resolving(place->object, name, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    if (fd >= 0)
        move_to(walker, fd);
    return fd < 0 ? fd : 0;
}

/* The text is used up: it ended in dots or a magic link, or was "/" or empty. */
static int arrive_at_object(struct walker *walker)
{
    struct place *place = walker->place;

    if (here(walker) < 0)
        return place->object;
    if (fstat(place->object, &place->status) < 0)
        return negative_errno();
    place->dots = walker->route->flags & WALK_NAME;
    return place->dots ? arrive_at_name(walker, "/") : ARRIVED;
}

/* A rewrite must be seen to begin and end, and ".." could lead into or out of one. */
static bool may_leap(const struct walker *walker)
{
    return !walker->stepping && !walker->route->resolve &&
           !(views_exist() && (walker->crossing.entering || strstr(walker->rest, "..")));
}

/* Returns 1 if the walk has been set on another way. */
static int cross(struct walker *walker)
{
    AUTO_BUFFER struct buffer text = {0};
    unsigned flags = walker->route->flags;
    int result = flags & WALK_TARGET ? 0
                                     : view_cross(walker->place, &walker->crossing, walker->rest,
                                                  flags & WALK_NAME, &text);
    const struct view *entering = walker->crossing.entering;

    if (result <= 0 || (!entering && is_at_scope(walker)))
        return MIN(result, 0);

    const char *after_dots = walker->rest + strspn(walker->rest, ".");
    result =
        redirect(walker, &text,
                 entering ? walker->crossing.tail : strlen(after_dots + strspn(after_dots, "/")),
                 view_moves(walker->place->view) || view_moves(entering));
    return result < 0 ? result : 1;
}

/* As with a mount, the way to a stand-in is not the caller's, who may have become another user. */
static bool is_on_private_way(const struct walker *walker)
{
    return walker->crossing.entering && walker->crossing.entering->target != TARGET_PATH;
}

static int step(struct walker *walker)
{
    struct place *place = walker->place;

    walker->rest += strspn(walker->rest, "/");
    if (!*walker->rest)
        return arrive_at_object(walker);

    int result = cross(walker);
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

    AS_SUPERVISOR_IF(procfs_is_own(walker->thread, place_path(place)) || is_on_private_way(walker));
    if (!text_equal(name, ".") && !text_equal(name, ".."))
        return step_to_name(walker, name, last);
    if (!last || !(walker->route->flags & WALK_NAME))
        return step_to_dots(walker, name);
    if (faccessat(place->object, ".", F_OK, AT_EACCESS) < 0)
        return negative_errno();
    place->dots = true;
    return arrive_at_name(walker, name);
}

int walk_once(struct thread *thread, const struct route *route, struct place *place)
{
    CLEANUP(walker_clear)
    struct walker walker = {.thread = thread,
                            .route = route,
                            .place = place,
                            .resolve = route->resolve,
                            .scope = PLACE_EMPTY};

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
    bool completes = result < 0 && place->path.length && !place->nameless;
    if (completes)
        extend(&place->path, walker.rest, tail);
    view_arrive(place, &walker.crossing);
    if (completes)
        extend(&place->path, tail, end);
    place_spell_out(place);
    if (result >= 0 && (walker.links || !(route->flags & WALK_TARGET)))
        result = view_confine(place);
    if (result < 0 || place->path.overflowed)
        return result < 0 ? result : -ENAMETOOLONG;

    if (!place->missing && !place->nameless && !place->dots)
        place->foreign = procfs_is_foreign(thread, place_path(place), &place->status,
                                           place->object < 0 ? place->parent : place->object);
    place->own_proc = procfs_is_own(thread, place_path(place));
    return place->foreign ? -EACCES : 0;
}
