/* A copy of a file or a symlink, with its owner, mode, times and attributes, to take its place. */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"

struct replica {
    int folder; /* not its own */
    int file;   /* -1 for a symlink */
    bool has_same_owner;
    char name[32]; /* that it has until it is installed; else empty */
};

#define REPLICA_NONE ((struct replica){.folder = -1, .file = -1})
#define AUTO_REPLICA CLEANUP(replica_discard)

/* Copies the O_PATH `original` into the folder, under a name that no run may change. */
int replica_make(struct replica *replica, int original, int folder);
/* Renames it to `name` in that folder. */
int replica_install(struct replica *replica, const char *name);
void replica_discard(struct replica *replica);
