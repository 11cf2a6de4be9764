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

static struct view *views;
static size_t view_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map entries = {.value_size = sizeof(const struct view *)};

void views_add(const struct view *view)
{
    views = array_grow(views, view_count, sizeof *views);
    views[view_count++] = *view;
}

bool views_exist(void)
{
    return view_count > 0;
}

const struct view *views_all(size_t *count)
{
    *count = view_count;
    return views;
}

void view_seen_path(const struct place *place, struct buffer *out)
{
    const char *rest = place_path(place);

    if (place->view) {
        buffer_add_text(out, place->view->from);
        rest += place->view_depth < place->path.length ? place->view_depth : place->path.length;
        rest += *rest == '/';
        if (*rest)
            name_push(out, rest, strlen(rest));
    } else {
        buffer_add_text(out, rest);
    }
}

size_t view_seen_length(const struct place *place)
{
    AUTO_BUFFER struct buffer seen = {0};

    view_seen_path(place, &seen);
    return seen.length;
}

const char *view_rule(const struct place *place)
{
    return place->view ? place->view->rule : NULL;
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
static int leave(const struct place *place, const char *rest, struct buffer *text)
{
    buffer_add_text(text, place->view->from);
    name_pop(text);
    return restart(text, "/.", rest);
}

void view_arrive(struct place *place, struct crossing *crossing)
{
    if (!crossing->entering)
        return;
    place->view = take_pointer(&crossing->entering);
    place->view_depth = place->path.length;
}

int view_cross(struct place *place, struct crossing *crossing, const char *rest, bool names,
               struct buffer *text)
{
    if (view_count == 0 || (crossing->entering && strlen(rest) > crossing->tail))
        return 0;
    view_arrive(place, crossing);

    const char *after = text_after(rest, "..");
    if (after && (!*after || *after == '/'))
        return place->view && place->path.length <= place->view_depth &&
                       !(names && !after[strspn(after, "/")])
                   ? leave(place, after, text)
                   : 0;

    /* Looking ahead finds the longest match, and one whose folders do not exist. */
    AUTO_BUFFER struct buffer seen = {0};
    const struct view *best = NULL;
    view_seen_path(place, &seen);
    for (size_t i = 0; i < view_count; i++) {
        const char *ahead = caseless_beneath(views[i].from, seen.data);
        const char *tail = ahead && *ahead ? after_components(seen.data, rest, ahead) : NULL;

        if (tail && (!best || tail > after)) {
            best = &views[i];
            after = tail;
        }
    }
    if (!best)
        return 0;
    if (best->target == TARGET_MISSING) {
        buffer_truncate(&place->path, 0);
        buffer_add_text(&place->path, buffer_text(&seen));
        place->view = NULL;
        place->hidden_by = best->rule;
        return -ENOENT;
    }
    *crossing = (struct crossing){best, strlen(after + strspn(after, "/"))};
    return restart(text, best->to, after);
}

const struct view *view_holding(const char *path)
{
    const struct view *best = NULL;

    for (size_t i = 0; i < view_count; i++) {
        const struct view *view = &views[i];

        if (view->to && view->rule && path_beneath(path, view->to) &&
            (!best || strlen(view->to) > strlen(best->to)))
            best = view;
    }
    return best;
}

const struct view *view_scratch(const char *path)
{
    const struct view *view = view_holding(path);

    return view && view->target == TARGET_SCRATCH ? view : NULL;
}

void view_note_entry(const struct place *place)
{
    if (view_count == 0 || !place_is(place, S_IFDIR))
        return;

    HOLD(&lock);
    struct folder_key key = {place->status.st_dev, place->status.st_ino};
    if (!view_rule(place))
        map_remove(&entries, &key, sizeof key);
    else if (entries.count < MOST_ENTRIES)
        *(const struct view **)map_add(&entries, &key, sizeof key) = place->view;
}

static const struct view *entered_by(const struct place *place)
{
    HOLD(&lock);
    struct folder_key key = {place->status.st_dev, place->status.st_ino};
    const struct view *const *view = map_find(&entries, &key, sizeof key);

    return view && path_beneath(place_path(place), (*view)->to) ? *view : NULL;
}

/* The view that has a say when the real `path` is taken as a program's own spelling. */
static const struct view *longest_covering(const char *path)
{
    const struct view *best = NULL;

    for (size_t i = 0; i < view_count; i++)
        if (caseless_beneath(path, views[i].from) &&
            (!best || strlen(views[i].from) > strlen(best->from)))
            best = &views[i];
    return best;
}

/* An ordinary target keeps its own name by default, unless a view has taken that. */
static const struct view *view_by_default(const char *path, const struct view *covering)
{
    const struct view *holding = view_holding(path);

    if (holding && holding->target != TARGET_PATH)
        return holding;
    if (!view_moves(covering))
        return covering;
    return holding && strlen(holding->to) > strlen(covering->from) ? holding : NULL;
}

bool view_adopt(struct place *place)
{
    if (view_count == 0 || place->nameless)
        return true;

    const struct view *covering = longest_covering(place_path(place));
    place->view = entered_by(place) ?: view_by_default(place_path(place), covering);
    place->view_depth = place->view ? strlen(place->view->to) : 0;
    return place->view || !covering;
}

void view_guess_seen_path(const char *path, struct buffer *out)
{
    AUTO_PLACE struct place place = PLACE_EMPTY;
    const struct view *view = NULL;

    buffer_add_text(&place.path, path);
    for (; !view && place.path.length > 1 && view_holding(place_path(&place));
         name_pop(&place.path))
        view = lstat(place_path(&place), &place.status) == 0 ? entered_by(&place) : NULL;

    buffer_truncate(&place.path, 0);
    buffer_add_text(&place.path, path);
    place.view = view ?: view_by_default(path, longest_covering(path));
    place.view_depth = place.view ? strlen(place.view->to) : 0;
    view_seen_path(&place, out);
}

int view_confine(struct place *place)
{
    if (view_count == 0 || place->nameless || place->held ||
        (place->view && path_beneath(place_path(place), place->view->to)))
        return 0;

    const struct view *covering = longest_covering(place_path(place));
    if (!view_moves(covering))
        return 0;
    place->hidden_by = covering->rule;
    return -ENOENT;
}
