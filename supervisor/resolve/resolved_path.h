/* Where a path led: descriptors to act on, and the real path to judge and record. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/open.h"
#include "supervisor/resolve/made.h"

struct caches;

/* Whose a thing in a temp folder is. A missing name has the standing that its folder gives it. */
enum standing {
    STANDING_NONE, /* it is in no temp folder */
    STANDING_OWN,
    STANDING_COMMON,   /* a folder in which anyone may make things, such as /tmp itself */
    STANDING_READABLE, /* another program's, which any user could read */
    STANDING_PRIVATE,
};

/* Of a package cache: see cache.h. */
enum layer {
    LAYER_NONE,
    LAYER_LENT, /* the user's real cache, which no run may change */
    LAYER_OWN,  /* the project's own files */
};

struct resolved_path {
    struct buffer path;    /* real and absolute; after a failed walk, as far as could be told */
    struct buffer aliases; /* the names that it had at each link on the way, each with its NUL */

    /* Either a name in a folder, or only an object: what "/", "." or a descriptor stands for. */
    int parent;
    char *name; /* as the caller spelled it, trailing slashes too */
    int object; /* O_PATH at least; -1 until resolved_pin() */

    int missing; /* 0 if it exists, else the negative errno of looking it up */
    struct stat status;

    const struct view *view; /* the rewrite that it lies in, or NULL */
    size_t view_depth;       /* how much of `path` is that rewrite's target */
    const char *hidden_by;   /* the rule that made it missing */
    bool redirected;         /* the kernel's own walk would have ended somewhere else */
    enum layer layer;        /* that has the entry, if it lies in a cache */
    bool by_mirror;          /* the kernel's own walk would be among the project's own files */

    bool dots;      /* the name is ".", ".." or "/", which nothing can make, move or remove */
    bool presumed;  /* nobody has looked: `status` has only the type that the call expects */
    bool held;      /* reached through a descriptor that the run holds open */
    bool unlinked;  /* so reached, and the name that it was opened by is gone */
    bool nameless;  /* a pipe, socket or memfd, which has no path for a rule to match */
    bool foreign;   /* the walk was stopped at a part of /proc that is not the run's */
    bool above;     /* or rather, at what a process of the run with more rights may have */
    bool elsewhere; /* in another mount namespace, where `path` means something else */
    bool own_proc;  /* in the caller's own folder of /proc */

    bool held_unreadable, held_unwritable; /* by the descriptor through which it is `held` */

    /*
     * Its whole mount ignores case. Single folders can too, so compare names with base/caseless.h,
     * which knows of both.
     */
    bool ignores_case;
    bool ambiguous; /* `path` holds a short name, such as GIT~1, whose file could not be told */
    bool contended; /* another run would not let go of it */

    enum standing standing;
    struct birth birth; /* if it has a standing, and exists */
};

#define RESOLVED_PATH_EMPTY \
    ((struct resolved_path){.path.limit = LONGEST_PATH, .parent = -1, .object = -1})
#define AUTO_RESOLVED_PATH CLEANUP(resolved_clear)

void resolved_clear(struct resolved_path *resolved);

static inline const char *resolved_text(const struct resolved_path *resolved)
{
    return buffer_text(&resolved->path);
}

static inline bool resolved_is(const struct resolved_path *resolved, mode_t type)
{
    return !resolved->missing && (resolved->status.st_mode & S_IFMT) == type;
}

/* Makes `object` the descriptor `fd`, which it takes, and finds its path. */
int resolved_adopt(const struct caches *caches, struct resolved_path *resolved, int fd);
/* Once `path` is complete: puts long names for short ones, and sets the two flags on spelling. */
void resolved_spell_out(struct resolved_path *resolved);
/* Makes `resolved` stand for the `object` that `other` has. */
int resolved_copy(struct resolved_path *resolved, const struct resolved_path *other);
/* Returns `object`, opening it first if need be. It stays the resolved path's. */
int resolved_pin(struct resolved_path *resolved);
/* Opens what is there, following no further link. The result is close-on-exec. */
int resolved_open(const struct resolved_path *resolved, int flags, mode_t mode);

/* Opens the object of one of the supervisor's descriptors anew, close-on-exec. */
int reopen(int fd, int flags, mode_t mode);
