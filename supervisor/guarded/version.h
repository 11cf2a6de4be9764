/*
 * What a guarded path holds at one moment. It is kept in memory, so that what is judged, what is
 * shown and what lands are the same bytes, whatever the writer does meanwhile.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

enum {
    LARGEST_VERSION = 200 << 20
};

struct version {
    mode_t mode; /* type and permissions; 0 if nothing is there */
    uid_t owner;
    gid_t group;
    struct timespec modified;
    struct buffer bytes; /* a file's content, or a link's target */
};

struct fingerprint {
    uint8_t bytes[32];
};

#define AUTO_VERSION CLEANUP(version_free)

void version_free(struct version *version);
struct version version_copy(const struct version *version);

/* Of what a descriptor is for, even an O_PATH one. Of another type than file or link, the mode. */
int version_read(int fd, struct version *out);
/* These follow no link. That nothing is there is no failure. */
int version_read_at(int folder, const char *name, struct version *out);
int version_read_path(const char *path, struct version *out);
/* Makes it under a name that must be free. */
int version_write(int folder, const char *name, const struct version *version);

static inline bool version_is_program(const struct version *version)
{
    return S_ISREG(version->mode) && version->mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* By type and bytes. */
bool version_same_content(const struct version *a, const struct version *b);
/* Of its type and bytes, and of its being at `path`, as a program or not. */
struct fingerprint version_fingerprint(const struct version *version, const char *path,
                                       bool as_program);

struct comparison {
    const char *path;
    const char *format; /* of the mask on the path; if NULL or empty, the name tells */
    const struct version *old, *new;
    const struct version *base; /* what `new` was made from, if that may not be `old` */
};

/* Adds the lines that differ, as a unified diff has them, or a sentence where there are none.
 * The secrets of `old` and `base` are covered. */
void version_diff(struct buffer *out, const struct comparison *comparison);

/* A name for a copy until it is renamed into place. The caller frees it. */
char *version_spare_name(void);
/* An O_PATH descriptor for the folder that holds `path`, reached through no link. */
int open_parent(const char *path);
/* The caller frees it. */
char *parent_of(const char *path);
