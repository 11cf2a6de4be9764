/*
 * Which folders ignore case. No list of file systems can say: ext4 decides folder by folder, and
 * FUSE, 9p and NFS leave it to a server. So the folder is asked, but only once two spellings have
 * met, which in ordinary work they do not. Paths are real and absolute.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

enum casing {
    CASING_EXACT,
    CASING_IGNORED,
    CASING_UNKNOWN, /* the folder cannot be listed, or has no name to try */
};

/* Of the folder in which `name`, a component of `path`, is looked up. It need not exist yet. */
enum casing caseless_at(const char *path, const char *name);
/* Whether `path` lies in a mount that ignores case throughout. Each is asked once. */
bool caseless_mount_holds(const char *path);

/* These three say yes when in doubt, and so suit what protects and not what permits. */

/* Whether the `length` bytes at `name`, a component of `path`, are a spelling of `wanted`. */
bool caseless_equal(const char *path, const char *name, size_t length, const char *wanted,
                    size_t wanted_length);
/* Whether the last component of `path` is a spelling of `wanted`. */
bool caseless_is_named(const char *path, const char *wanted);
/* As path_beneath(), for any spelling of `folder`. */
const char *caseless_beneath(const char *path, const char *folder);

/* Whether a component looks like the short name that FAT and NTFS give a file: "GIT~1". */
bool caseless_may_be_short(const char *path);
/* Replaces each short name by the file's own. False if one of those could not be found. */
bool caseless_lengthen(struct buffer *path);
