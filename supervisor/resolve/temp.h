/*
 * Whose a thing in a temp folder is. All of a user's programs keep files there, so the rule that
 * opens such a folder covers only what the project's runs made, and reading what anyone could.
 */
#pragma once

#include "rules/policy.h"
#include "supervisor/resolve/resolved_path.h"

struct temp_folders {
    struct made *made;
    struct temp_region *regions;
    size_t count;
};

struct temp_folders *temp_create(const struct ruleset *ruleset, const struct policy *policy);
void temp_destroy(struct temp_folders *folders);

/* Whether the real path is a temp folder or in one, and not in a workspace or HOME beneath that. */
bool temp_holds(const struct temp_folders *folders, const char *path);

/*
 * Sets `standing`. With `pins`, the resolved path keeps the very file that was examined, since an
 * outsider may put another in its place. False if one has done so already.
 */
bool temp_examine(const struct temp_folders *folders, struct resolved_path *resolved, bool pins);
/* The standing of a real path, for a question outside any run. */
enum standing temp_standing_of(const struct temp_folders *folders, const char *path);

/* Whether the temp folder's rule does not cover the attempt. `reshapes` is for its name or owner.
 */
static inline bool temp_is_foreign(enum standing standing, enum kind kind, bool reshapes)
{
    if (kind == KIND_READ || kind == KIND_EXEC)
        return standing == STANDING_PRIVATE;
    return standing >= STANDING_READABLE || (standing == STANDING_COMMON && reshapes);
}

/*
 * Calls `visit` with the path of each thing beneath the folder that the project's runs did not
 * make, until that returns a negative errno. Returns that, or the failure to list a folder.
 */
int temp_each_foreign(const struct temp_folders *folders, const struct resolved_path *folder,
                      int (*visit)(const char *path, void *context), void *context);

/* After a call has succeeded, with the names lock still held. */

/* It made the resolved path. `fd` is open on it, or is -1. */
void temp_note_made(const struct temp_folders *folders, const struct resolved_path *resolved,
                    int fd);
/* What was at `from` now has the name `to`. */
void temp_note_arrival(const struct temp_folders *folders, const struct resolved_path *from,
                       const struct resolved_path *to);
/* What was at the resolved path has lost that name. */
void temp_note_removal(const struct temp_folders *folders, const struct resolved_path *resolved);
