/* Path rewrites, as the walk sees them. */
#include "supervisor/resolve/view.h"

#include "base/array.h"
#include "base/caseless.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/name.h"

enum {
    MOST_ENTRIES = 1 << 16
};

struct folder_key {
    dev_t device;
    ino_t inode;
};

struct views {
    struct view *all;
    size_t count;
    pthread_mutex_t lock;
    struct map entries; /* from a folder to the view that it was entered through */
};

struct views *views_create(void)
{
    struct views *views = must_allocate(1, sizeof *views);

    *views = (struct views){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .entries.value_size = sizeof(const struct view *)};
    return views;
}

void views_destroy(struct views *views)
{
    for (size_t i = 0; i < views->count; i++) {
        free(views->all[i].from);
        free(views->all[i].to);
    }
    free(views->all);
    map_free(&views->entries);
    free(views);
}

void views_add(struct views *views, const struct view *view)
{
    views->all = array_grow(views->all, views->count, sizeof *views->all);
    views->all[views->count++] = *view;
}

bool views_exist(const struct views *views)
{
    return views->count > 0;
}

const struct view *views_all(const struct views *views, size_t *count)
{
    *count = views->count;
    return views->all;
}

void view_seen_path(const struct resolved_path *resolved, struct buffer *out)
{
    const char *rest = resolved_text(resolved);

    if (resolved->view) {
        buffer_add_text(out, resolved->view->from);
        rest += resolved->view_depth < resolved->path.length ? resolved->view_depth
                                                             : resolved->path.length;
        rest += *rest == '/';
        if (*rest)
            name_push(out, rest, strlen(rest));
    } else {
        buffer_add_text(out, rest);
    }
}

size_t view_seen_length(const struct resolved_path *resolved)
{
    AUTO_BUFFER struct buffer seen = {0};

    view_seen_path(resolved, &seen);
    return seen.length;
}

const char *view_rule(const struct resolved_path *resolved)
{
    return resolved->view ? resolved->view->rule : NULL;
}

bool view_moves(const struct view *view)
{
    return view && !text_equal(view->from, view->to ?: "");
}

/*
 * If `text`, from the folder `start`, begins with the components of `wanted`, "." and doubled
 * slashes aside, what follows.
 */
static const char *after_components(const char *start, const char *text, const char *wanted)
{
    AUTO_BUFFER struct buffer path = {0};

    buffer_add_text(&path, start);
    while (*wanted) {
        size_t wanted_length = strcspn(wanted, "/");

        while (*text == '/' || text_after(text, "./"))
            text++;

        size_t length = strcspn(text, "/");
        name_push(&path, text, length);
        if (!caseless_equal(path.data, path.data + path.length - length, length, wanted,
                            wanted_length))
            return NULL;
        text += length;
        wanted += wanted_length + (wanted[wanted_length] == '/');
    }
    return text;
}

static int restart(struct buffer *text, const char *start, const char *rest)
{
    buffer_add_text(text, start);
    buffer_add_text(text, rest);
    return 1;
}

/* Up from the top of a view is the folder above FROM. */
static int leave(const struct resolved_path *resolved, const char *rest, struct buffer *text)
{
    buffer_add_text(text, resolved->view->from);
    name_pop(text);
    return restart(text, "/.", rest);
}

void view_arrive(struct resolved_path *resolved, struct crossing *crossing)
{
    if (!crossing->entering)
        return;
    resolved->view = take_pointer(&crossing->entering);
    resolved->view_depth = resolved->path.length;
}

int view_cross(const struct views *views, struct resolved_path *resolved, struct crossing *crossing,
               const char *rest, bool names, struct buffer *text)
{
    if (views->count == 0 || (crossing->entering && strlen(rest) > crossing->tail))
        return 0;
    view_arrive(resolved, crossing);

    const char *after = text_after(rest, "..");
    if (after && (!*after || *after == '/'))
        return resolved->view && resolved->path.length <= resolved->view_depth &&
                       !(names && !after[strspn(after, "/")])
                   ? leave(resolved, after, text)
                   : 0;

    /* Looking ahead finds the longest match, and one whose folders do not exist. */
    AUTO_BUFFER struct buffer seen = {0};
    const struct view *best = NULL;
    view_seen_path(resolved, &seen);
    for (size_t i = 0; i < views->count; i++) {
        const char *ahead = caseless_beneath(views->all[i].from, seen.data);
        const char *tail = ahead && *ahead ? after_components(seen.data, rest, ahead) : NULL;

        if (tail && (!best || tail > after)) {
            best = &views->all[i];
            after = tail;
        }
    }
    if (!best)
        return 0;
    if (best->target == TARGET_MISSING) {
        buffer_truncate(&resolved->path, 0);
        buffer_add_text(&resolved->path, buffer_text(&seen));
        resolved->view = NULL;
        resolved->hidden_by = best->rule;
        return -ENOENT;
    }
    *crossing = (struct crossing){best, strlen(after + strspn(after, "/"))};
    return restart(text, best->to, after);
}

const struct view *view_holding(const struct views *views, const char *path)
{
    const struct view *best = NULL;

    for (size_t i = 0; i < views->count; i++) {
        const struct view *view = &views->all[i];

        if (view->to && view->rule && path_beneath(path, view->to) &&
            (!best || strlen(view->to) > strlen(best->to)))
            best = view;
    }
    return best;
}

const struct view *view_scratch(const struct views *views, const char *path)
{
    const struct view *view = view_holding(views, path);

    return view && view->target == TARGET_SCRATCH ? view : NULL;
}

void view_note_entry(struct views *views, const struct resolved_path *resolved)
{
    if (views->count == 0 || !resolved_is(resolved, S_IFDIR))
        return;

    HOLD(&views->lock);
    struct folder_key key = {resolved->status.st_dev, resolved->status.st_ino};
    if (!view_rule(resolved))
        map_remove(&views->entries, &key, sizeof key);
    else if (views->entries.count < MOST_ENTRIES)
        *(const struct view **)map_add(&views->entries, &key, sizeof key) = resolved->view;
}

static const struct view *entered_by(struct views *views, const struct resolved_path *resolved)
{
    HOLD(&views->lock);
    struct folder_key key = {resolved->status.st_dev, resolved->status.st_ino};
    const struct view *const *view = map_find(&views->entries, &key, sizeof key);

    return view && path_beneath(resolved_text(resolved), (*view)->to) ? *view : NULL;
}

/* The view that has a say when the real `path` is taken as a program's own spelling. */
static const struct view *longest_covering(const struct views *views, const char *path)
{
    const struct view *best = NULL;

    for (size_t i = 0; i < views->count; i++)
        if (caseless_beneath(path, views->all[i].from) &&
            (!best || strlen(views->all[i].from) > strlen(best->from)))
            best = &views->all[i];
    return best;
}

/* An ordinary target keeps its own name by default, unless a view has taken that. */
static const struct view *view_by_default(const struct views *views, const char *path,
                                          const struct view *covering)
{
    const struct view *holding = view_holding(views, path);

    if (holding && holding->target != TARGET_PATH)
        return holding;
    if (!view_moves(covering))
        return covering;
    return holding && strlen(holding->to) > strlen(covering->from) ? holding : NULL;
}

bool view_adopt(struct views *views, struct resolved_path *resolved)
{
    if (views->count == 0 || resolved->nameless)
        return true;

    const struct view *covering = longest_covering(views, resolved_text(resolved));
    resolved->view =
        entered_by(views, resolved) ?: view_by_default(views, resolved_text(resolved), covering);
    resolved->view_depth = resolved->view ? strlen(resolved->view->to) : 0;
    return resolved->view || !covering;
}

void view_guess_seen_path(struct views *views, const char *path, struct buffer *out)
{
    AUTO_RESOLVED_PATH struct resolved_path resolved = RESOLVED_PATH_EMPTY;
    const struct view *view = NULL;

    buffer_add_text(&resolved.path, path);
    for (; !view && resolved.path.length > 1 && view_holding(views, resolved_text(&resolved));
         name_pop(&resolved.path))
        view = lstat(resolved_text(&resolved), &resolved.status) == 0 ? entered_by(views, &resolved)
                                                                      : NULL;

    buffer_truncate(&resolved.path, 0);
    buffer_add_text(&resolved.path, path);
    resolved.view = view ?: view_by_default(views, path, longest_covering(views, path));
    resolved.view_depth = resolved.view ? strlen(resolved.view->to) : 0;
    view_seen_path(&resolved, out);
}

int view_confine(const struct views *views, struct resolved_path *resolved)
{
    if (views->count == 0 || resolved->nameless || resolved->held ||
        (resolved->view && path_beneath(resolved_text(resolved), resolved->view->to)))
        return 0;

    const struct view *covering = longest_covering(views, resolved_text(resolved));
    if (!view_moves(covering))
        return 0;
    resolved->hidden_by = covering->rule;
    return -ENOENT;
}
