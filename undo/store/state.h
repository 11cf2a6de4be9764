/* All that undo knows of a file but its content. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/cleanup.h"

/* A zeroed state means that nothing is there. */
struct state {
    int64_t mode, uid, gid, size, device, links;
    int64_t atime, atime_ns, mtime, mtime_ns;
    int64_t inode, born_us, ctime_us;
    char *target; /* of a symlink */
    char *xattrs; /* "NAME=VALUE," for each, in hex and in order; NULL if there are none */
};

#define AUTO_STATE CLEANUP(state_free)

/* Follows no symlink. Replaces `*out`, with nothing if it fails. */
int state_read(int folder, const char *name, struct state *out);
int state_read_path(const char *path, struct state *out);
struct state state_copy(const struct state *state);
void state_free(struct state *state);

static inline bool state_is(const struct state *state, mode_t type)
{
    return (state->mode & S_IFMT) == type;
}

static inline bool state_same_type(const struct state *a, const struct state *b)
{
    return state_is(a, b->mode & S_IFMT);
}

/* Inode numbers are used again at once, so the time of birth counts too, where there is one. */
static inline bool state_same_file(const struct state *a, const struct state *b)
{
    return a->mode && state_same_type(a, b) && a->inode == b->inode && a->born_us == b->born_us;
}

static inline bool state_same_time(const struct state *a, const struct state *b)
{
    return a->mtime == b->mtime && a->mtime_ns == b->mtime_ns;
}

/* A time can be set to more than fits. */
static inline int64_t state_time_us(int64_t seconds, int64_t nanoseconds)
{
    return seconds % 100000000000 * 1000000 + nanoseconds / 1000;
}

/* Cut down to what the journal's numbers hold. */
static inline int64_t state_inode(uint64_t inode)
{
    return (int64_t)(inode % 1000000000000000000);
}

bool state_same_xattrs(const struct state *a, const struct state *b);
/* Type, mode, owner and extended attributes. */
bool state_same_access(const struct state *a, const struct state *b);
/* Type, size, device number and a symlink's target. */
bool state_same_shape(const struct state *a, const struct state *b);
/* Access, shape and time. */
bool state_same(const struct state *a, const struct state *b);
