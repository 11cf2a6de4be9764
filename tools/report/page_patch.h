/* What a page shows of a file's patch. Pages get passed around, so it shows less than diff does. */
#pragma once

#include "audit/mask.h"
#include "base/map.h"
#include "tools/report/event.h"

/* Zeroed, it knows secrets only by their names and their looks. */
struct patch_filter {
    struct mask mask;
    struct map masked_paths;
};

/* Remembers a file that the run got masked, or would have but for observe. */
void patch_filter_note(struct patch_filter *filter, const struct event *event);
void patch_filter_free(struct patch_filter *filter);

/* Whether the file's lines must not be shown, whatever they are. `path` may be NULL. */
bool patch_filter_hides(const struct patch_filter *filter, const struct report *report,
                        const char *path);
/*
 * Adds members to an object: "added", "removed" and "patch", which is the hunks with credentials
 * masked, and "lines_left_out" if it is long; or else "no_patch". Takes its size from `*room`.
 */
void patch_filter_add(const struct patch_filter *filter, const char *patch, size_t *room,
                      struct buffer *out);
