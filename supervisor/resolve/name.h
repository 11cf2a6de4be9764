/* Finds the real path of an open descriptor. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/*
 * Replaces `path` with where the object is, or was when it was removed. A pipe, socket or memfd is
 * `nameless`, and gets a description.
 */
int name_descriptor(int fd, const struct stat *status, struct buffer *path, bool *nameless,
                    bool *unlinked);

/* /proc/self/fd, which stays open. */
int name_own_descriptors(void);

/* Notes a name that lies deeper than PATH_MAX, where the kernel can name no file. */
void name_remember(int parent, const char *name);
/* Before a folder may lose its search permission, after which such names cannot be looked up. */
void name_before_shutting(const struct stat *folder);

/* Adds one component to an absolute path, or takes the last one off. */
void name_push(struct buffer *path, const char *component, size_t length);
void name_pop(struct buffer *path);
/* Extends a path by text that holds no link, so that ".." just takes a component off. */
void name_extend(struct buffer *path, const char *text, const char *end);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
