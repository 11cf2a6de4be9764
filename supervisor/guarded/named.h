/*
 * The paths that git's settings name: a hooks folder, an included file, a program. Nothing is
 * looked for at launch. A repository's settings are read when the run is first about to change
 * something in it, and what they named stays guarded for the rest of the run. The caller locks.
 */
#pragma once

#include "base/map.h"
#include "supervisor/guarded/guarded.h"

#define HUSKY_HOOKS ".husky/_"

struct named_path {
    char *path; /* with `anywhere`, it may start at any folder */
    bool anywhere;
    char *top; /* the work tree that it is named for; the folders down to that are no way to it */
    bool covers_beneath;
    struct guarded guarded;
};

struct named {
    const char *workspace;
    const char *home; /* may be NULL */
    struct named_path *paths;
    size_t count;
    char *templates; /* the folder that the user has git copy into a new repository, or NULL */
    struct map read; /* fingerprints of the settings that have been taken in */
};

#define NAMED_EMPTY(workspace, home) \
    ((struct named){(workspace), (home), .read.value_size = sizeof(bool)})

void named_free(struct named *named);

/* Takes in the user's and the system's settings. */
int named_add_global(struct named *named);
/* Takes in the files and folders of roots, which variables name. */
void named_add_roots(struct named *named);
/* `top` is where git runs its hooks: the work tree, or a bare repository's own folder. */
int named_add_repository(struct named *named, const char *top, const char *git_folder);

/* With `is_way`, a link or a folder is coming, so the steps on the way to a named path count too.
 */
struct guarded named_find(const struct named *named, const char *path, bool is_way);

/* Whether husky's folder in the work tree has no hook yet, and is reached through no link. */
bool husky_is_idle(const char *work_tree);
