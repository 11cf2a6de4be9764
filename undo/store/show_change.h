/* A change, for people and as JSON. All text is safe for a terminal. */
#pragma once

#include "undo/store/changes.h"

enum {
    CHANGE_KINDS = CHANGE_RENAMED + 1,
    DIFFERENCES = 5,
};

extern const char *const change_kind_names[CHANGE_KINDS];
/* In the order of their bits. */
extern const char *const difference_names[DIFFERENCES];

/* From "./" if it is in the workspace. */
void show_path(struct buffer *out, const struct changes *changes, const char *path);
/* Adds one line, with its newline. */
void show_change(struct buffer *out, const struct changes *changes, const struct change *change);
/* Adds one object. */
void show_change_json(struct buffer *out, const struct change *change);

/* Adds a line, after `start`, for each fold that change_is_folded() keeps within `paths`. */
void show_folds(struct buffer *out, const struct changes *changes, char *const *paths,
                const char *start);

/* The parts of those. `backwards` is for undoing the change. A remark may be NULL. */
void show_change_paths(struct buffer *out, const struct changes *changes,
                       const struct change *change, bool backwards);
void show_remark(struct buffer *out, const char *start, const char *remark);
void show_change_members(struct buffer *out, const struct change *change);
