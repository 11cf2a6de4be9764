/*
 * Resolves a path as the kernel would for the caller, by descriptor, with the same errors in the
 * same order. The names lock must be held from here until the resolved path has been used.
 */
#pragma once

#include "base/detour.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/resolve/space.h"
#include "supervisor/tracee/thread.h"

enum walk_flag {
    WALK_FOLLOW = 1 << 0, /* follow a link in the last component */
    WALK_NAME = 1 << 1,   /* the call acts on the last name itself, and so looks no further */
    WALK_CREATE = 1 << 2, /* the last component may be missing, as with O_CREAT */
    WALK_EMPTY = 1 << 3,  /* an empty path means the descriptor itself */
    WALK_TARGET = 1 << 4, /* the path is a rewrite's target, and so is not rewritten */
};

struct route {
    int directory; /* the caller's descriptor, or AT_FDCWD */
    const char *text;
    unsigned flags;
    unsigned resolve; /* openat2's RESOLVE_ flags */
};

/* Fills an empty place. With WALK_NAME or WALK_CREATE, 0 does not mean that anything is there. */
int walk(const struct file_space *files, struct thread *thread, const struct route *route,
         struct resolved_path *resolved);
/* The same, with no regard for other runs and no standing. */
int walk_once(const struct file_space *files, struct thread *thread, const struct route *route,
              struct resolved_path *resolved);
