/* The mounts as they were at launch, and the second paths that bind mounts give to a file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

struct mount {
    const char *point;
    const char *device; /* MAJOR:MINOR */
    const char *root;   /* the folder of that file system which shows at `point` */
    const char *type;
    bool overlaps; /* another mount shows some of the same files */
};

/* Before threads start. Until then the table is empty. */
void mount_table_load(void);
const struct mount *mount_table_all(size_t *count);
/* The mount that the real `path` lies in, or NULL. */
const struct mount *mount_table_find(const char *path);

/* Adds each other path that leads to what is at the real `path`, with its NUL. */
void mount_table_twins(const char *path, struct buffer *out);
/* The same for each thing beneath the folder `path` that is mounted there, or from there. */
void mount_table_twins_beneath(const char *path, struct buffer *out);
/* Of all the paths to it, that in the mount which shows most; NULL if that is `path` itself. */
char *mount_table_widest_path(const char *path);
