/* A load in progress, shared by the parts of the loader. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "rules/load.h"
#include "rules/load/syntax.h"
#include "rules/profiles.h"

/* For all the sources of one load together. */
enum {
    RULE_LIMIT = 250000,
    TEXT_LIMIT = 32 << 20,
    SOURCE_LIMIT = 1000,
    INCLUDE_DEPTH_LIMIT = 32,
};

#define FLAGS_SOURCE "flags"
#define WORKTREE_SOURCE "worktree"

/* What makes two mentions the same source: the profile, or else the inode. */
struct identity {
    const struct profile *profile;
    dev_t device;
    ino_t inode;
    bool open; /* still being read, so that to meet it again is a cycle */
};

struct loader {
    struct ruleset *ruleset;
    struct error *error;
    bool error_placed; /* the error already names its file and line */
    struct identity *seen;
    size_t seen_count;
    unsigned depth;
    size_t text_size;
    size_t pattern_size;
    const struct profile *base; /* NULL until a line chooses one */
    char *base_place;
    struct statement reasoned; /* the "reason" line in force: its source, section and text */
    /* The base is read last, once it is known, yet its defaults yield to all others. */
    bool reading_base;
    size_t first_base_source;
    /* While the workspace's own rules are read: their seal so far, and what it has to match. */
    struct buffer *seal;
    const char *trusted_seal;
};

/* The source that is being read. */
struct reading {
    struct loader *loader;
    size_t source;
    const char *path; /* absolute; NULL for a profile, a pipe or the flags */
};

/* sources.c */
size_t loader_add_source(struct loader *loader, const char *name, bool built_in);
void loader_add_file(struct loader *loader, const char *path);
bool loader_has_read(const struct loader *loader, const struct stat *file);
/* Only with `any_type` may the file be a pipe or a device, which could block for ever. */
int loader_read_file(struct loader *loader, const char *path, const char *name, bool any_type);
int loader_read_profile(struct loader *loader, const struct profile *profile);
int loader_read_built_in(struct loader *loader, const char *name, const char *text);
int loader_include_file(const struct reading *from, const char *path);

/* sections.c: takes one entry into the ruleset. */
int loader_take_entry(const struct reading *reading, const struct ini_entry *entry);

/* Whether a single value that is being read takes the place of the one from `earlier`. */
bool loader_replaces(const struct loader *loader, struct origin earlier);

/* settings.c: takes one line of [env] into the ruleset. */
int loader_add_setting(const struct reading *reading, const struct ini_entry *entry);

/* holes.c: keeps what the user allows in a temp folder from being hidden by the base. */
int loader_add_holes(struct loader *loader);

/* rewrite.c: takes one "FROM -> TO" into the ruleset. */
int loader_add_rewrite(const struct reading *reading, enum rewrite_kind kind, bool optional,
                       const struct ini_entry *entry);

/* worktree.c: lets a linked git worktree commit. */
int loader_add_worktree(struct loader *loader);
