/* A step, for people and as JSON. All text is safe for a terminal. */
#pragma once

#include "tools/steps/list.h"

/* What a step changed. The undo store knows that, and the log does not. */
struct step_changes {
    bool is_known;
    size_t count;
    struct buffer
        names; /* such as "+./a.c", as a string list; or empty, if they were only counted */
};

struct step_style {
    size_t width; /* in columns */
    bool all;     /* nothing is cut */
    bool colour;
};

/* A path from "./" or "~/" where it can be. It is not yet safe for a terminal. */
void table_add_path(struct buffer *out, const struct step_list *list, const char *path);
void table_add_heading(struct buffer *out, const struct step_style *style);
void table_add_step(struct buffer *out, const struct step_list *list,
                    const struct listed_step *step, const struct step_changes *changes,
                    const struct step_style *style);
/* The hosts and denials that are in no step, if there are any. */
void table_add_rest(struct buffer *out, const struct step_list *list,
                    const struct step_style *style);
/* Adds a member to a JSON object: the number, or null if the log does not state it. */
void table_add_stated(struct buffer *out, const char *key, struct stated number);
/* Adds one object. */
void table_add_json(struct buffer *out, const struct listed_step *step,
                    const struct step_changes *changes);
