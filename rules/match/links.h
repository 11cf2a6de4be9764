/*
 * Finds and follows the symlinks in literal paths, asking the kernel about each name once. Links
 * in /proc are left alone: they mean something else to each process that reads them.
 */
#pragma once

#include "base/buffer.h"
#include "rules/match/names.h"

enum {
    MOST_LINKS = 40 /* the kernel's own limit */
};

/* What has been seen of the file system. Zeroed, it is empty and ready. */
struct links {
    struct name_table names;
    struct known_name *sightings;
    struct name_trail trail; /* of folders that are no links */
};

/*
 * The ways to spell one path. Spelling 0 is the path as given, and spelling N + 1 is what it
 * becomes once links[N] is followed. A spelling is NULL if it holds ".." or the links never end.
 */
struct link_route {
    size_t link_count;
    char *links[MOST_LINKS];
    char *spellings[MOST_LINKS + 1];
};

#define AUTO_LINKS CLEANUP(links_free)
#define AUTO_ROUTE CLEANUP(route_free)

/* Paths are absolute and normal, and need not exist. */
bool links_lie_on(struct links *links, const char *path);
void links_follow(struct links *links, const char *path, struct link_route *out);
/*
 * Called with the real path at each name. To have it followed, puts its `target` (of PATH_MAX) and
 * returns true, which it must not do without end. `target` is NULL at a folder that ".." leaves.
 */
typedef bool link_reader(struct buffer *real, const char *rest, char *target, void *context);
/* Returns where the absolute `path` leads, for the caller to free. */
char *links_walk(const char *path, link_reader *read, void *context);
/* Whether file permissions keep this user from replacing `path` and every folder above it. */
bool links_out_of_reach(const char *path);

void links_free(struct links *links);
void route_free(struct link_route *route);
