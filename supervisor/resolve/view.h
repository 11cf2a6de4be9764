/*
 * Path rewrites, as the walk sees them: each is like a mount that exists only in the supervisor.
 * The walk follows the real files, and a resolved path remembers which view it is in so as to know
 * its seen path.
 */
#pragma once

#include "rules/rewrite.h"
#include "supervisor/resolve/resolved_path.h"

struct view {
    char *from;
    char *to; /* NULL for TARGET_MISSING */
    enum target target;
    const char *rule; /* NULL where `to` is `from`: a hole in a wider view, for the workspace */
};

struct views *views_create(void);
void views_destroy(struct views *views);
/* Before threads start. Takes the strings. */
void views_add(struct views *views, const struct view *view);
bool views_exist(const struct views *views);
const struct view *views_all(const struct views *views, size_t *count);
/* False for NULL, a hole, and a path that is rewritten to itself. */
bool view_moves(const struct view *view);

/* A walk's way into a view. The target's own components are not rewritten again. */
struct crossing {
    const struct view *entering;
    size_t tail; /* how much of the text is left once they have been walked */
};

/*
 * For a walk that stands at `resolved` with `rest` to go: returns 1 if it must start again from the
 * root with `text`, 0 to go on, or -ENOENT. With `names`, a last ".." is a name and not a step.
 */
int view_cross(const struct views *views, struct resolved_path *resolved, struct crossing *crossing,
               const char *rest, bool names, struct buffer *text);
/* At the end of a walk. */
void view_arrive(struct resolved_path *resolved, struct crossing *crossing);
/*
 * After that: -ENOENT if the walk has come to a real FROM by any way but a view's own target. The
 * run may be able to put a link in a target's place, and nothing on that stretch is rewritten.
 */
int view_confine(const struct views *views, struct resolved_path *resolved);

/* For a resolved path reached by descriptor: sets its view. False if a view hides it, as the real
 * FROM. */
bool view_adopt(struct views *views, struct resolved_path *resolved);
/* Notes by which way a folder was entered, since its descriptor will not say. */
void view_note_entry(struct views *views, const struct resolved_path *resolved);

/* Adds the path by which the program knows the resolved path. */
void view_seen_path(const struct resolved_path *resolved, struct buffer *out);
size_t view_seen_length(const struct resolved_path *resolved);
/* Adds the seen path for a real one, going by the nearest folder that was entered through a view.
 */
void view_guess_seen_path(struct views *views, const char *path, struct buffer *out);
/* The rule that rewrote the way to the resolved path, or NULL. */
const char *view_rule(const struct resolved_path *resolved);
/* The view, other than a hole, whose target holds the real `path`; or NULL. */
const struct view *view_holding(const struct views *views, const char *path);
/* The same, if that is a scratch folder. */
const struct view *view_scratch(const struct views *views, const char *path);
