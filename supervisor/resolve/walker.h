/* A walk that is under way, as the files of the walk share it. */
#pragma once

#include <linux/openat2.h>

#include "supervisor/resolve/view.h"
#include "supervisor/resolve/walk.h"

enum {
    MOST_LINKS = 40,
    SCOPED = RESOLVE_BENEATH | RESOLVE_IN_ROOT,
};

/*
 * The folder reached so far is resolved->object, and resolved->path is its real path. While the
 * walk is at "/" the descriptor may be -1, which saves opening the root for every absolute path.
 */
struct walker {
    const struct file_space *files;
    struct thread *thread;
    const struct route *route;
    struct resolved_path *resolved;
    char *text;
    char *rest; /* what is left of the text */
    int links;
    bool stepping;              /* a link lies ahead, so go one component at a time */
    unsigned resolve;           /* the route's flags, less those that do not bind a detour */
    size_t detour_tail;         /* how much of the text is left when that ends */
    uint64_t mount;             /* that RESOLVE_NO_XDEV confines to, once a detour has left it */
    struct resolved_path scope; /* the folder that RESOLVE_BENEATH or RESOLVE_IN_ROOT confines to */
    struct crossing crossing;
};

/* Takes `text` as what is left to walk. */
int walker_continue_with(struct walker *walker, struct buffer *text);
/* After the walk has come to an object by a descriptor, and not by its name. */
int walker_enter_view(struct walker *walker);
/* At the root: follows a link of root_links.h, if one is next. Returns 1 if it has. */
int walker_follow_from_root(struct walker *walker);
/* Follows the link `name` in the folder reached. Its path and status are in `resolved` already. */
int walker_follow(struct walker *walker, const char *name, bool last);
