/* A load in progress, shared by the parts of the loader. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "rules/load.h"
#include "rules/profiles.h"
#include "rules/syntax/syntax.h"
#include "rules/trust.h"

/* For all the sources of one load together. */
enum {
    RULE_LIMIT = 250000,
    TEXT_LIMIT = 32 << 20,
    SOURCE_LIMIT = 1000,
    INCLUDE_DEPTH_LIMIT = 32,
};

#define FLAGS_SOURCE "flags"

/* What makes two mentions the same source: the profile, or else the inode and the folder. */
struct source_identity {
    const struct profile *profile;
    dev_t device;
    ino_t inode;
    const char *folder; /* as in struct loader */
    bool open;          /* still being read, so that to meet it again is a cycle */
};

/* A sysgate.ini at or above the workspace. */
struct project_rules {
    const char *folder;
    char *path;
    const char *seal; /* NULL if it is not trusted */
    /* If the seal is that of its copy in another work tree: the tops of its own and of that one. */
    const char *top;
    char *twin_top;
};

/* A sysgate.ini that is being read, and compared with what was trusted. */
struct sealing {
    const char *trusted; /* the seal that it has to match, or NULL */
    const char *top, *twin_top;
    struct trust_version read;
    struct buffer compared; /* the seal so far, by the paths that `trusted` was made for */
};

/* What the latest key said. Most rules have the key of the one before. */
struct known_key {
    char text[32];
    enum verdict verdict; /* of its section */
    enum kind kind;
    unsigned marks;
};

struct loader {
    struct ruleset *ruleset;
    struct error *error;
    bool error_placed; /* the error already names its file and line */
    struct source_identity *seen;
    size_t seen_count;
    unsigned depth;
    size_t text_size;
    size_t pattern_size;
    const struct profile *base; /* NULL until a line chooses one */
    char *base_place;
    struct under *under;       /* of the latest header that had one */
    struct statement reasoned; /* the "reason" line in force: its source, section and text */
    struct known_key last_key;
    /* The base is read last, once it is known, yet its defaults yield to all others. */
    bool reading_base;
    size_t first_base_source;
    bool base_yields; /* it is the machine's or the user's, and a later file may choose another */
    bool only_denies; /* of the profile that is being read */
    size_t first_named_source; /* by SYSGATE_RULES, -r or a flag */

    struct project project;
    struct trust_list trusted;
    struct project_rules *found; /* nearest first */
    size_t found_count;
    /* While one of those is read. `folder` is where its patterns start, unless at the workspace. */
    struct sealing *sealing;
    const char *folder;
    size_t first_folder_source;
};

#define AUTO_LOADER CLEANUP(loader_free)
#define AUTO_SEALING CLEANUP(sealing_free)

/* The source that is being read. */
struct reading {
    struct loader *loader;
    size_t source;
    const char *path; /* absolute; NULL for a profile, a pipe or the flags */
};

/* load.c */
int loader_begin(struct loader *loader, const char *workspace);
/* One with an empty ruleset for the same workspace and home, on which to try something out. */
struct loader loader_for_trial(const struct loader *model, struct error *error);
void loader_free(struct loader *loader);

/* sources.c */
size_t loader_add_file_source(struct loader *loader, const char *name);
/* Reads the denies of the profile "default", unless that has been read, if `wanted` or @secrets. */
int loader_read_secrets(struct loader *loader, bool wanted);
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

/* under.c: takes the `rest` of the header of the section `name`, and sets the loader's `under`. */
int loader_open_under(const struct reading *reading, const char *name, const char *rest,
                      unsigned line);
/* Once all is read, makes the exceptions that the allows with the mark "unasked" stand for. */
void loader_add_unasked(struct loader *loader);

/* settings.c: takes one line of [env] into the ruleset. */
int loader_add_setting(const struct reading *reading, const struct ini_entry *entry);

/* bindings.c: takes one line of [secrets] into the ruleset. */
int loader_add_binding(const struct reading *reading, const struct ini_entry *entry);

/* accept.c: takes one line of [accept] into the ruleset. */
int loader_add_acceptance(const struct reading *reading, const struct ini_entry *entry);

/* holes.c: keeps what the user allows in a temp folder from being hidden by the base. */
int loader_add_holes(struct loader *loader);

/* rewrite.c: takes one "FROM -> TO" into the ruleset. */
int loader_add_rewrite(const struct reading *reading, enum rewrite_kind kind, bool optional,
                       const struct ini_entry *entry);

/* load.c: the folder of the highest sysgate.ini or the top of the work tree, whichever is higher.
 */
const char *loader_outermost(const struct loader *loader);

/* masked.c: takes "FILE -> :masked", which is the entry's value, into the ruleset. */
int loader_add_mask(const struct reading *reading, const struct ini_entry *entry, const char *file,
                    const char *target);

/* worktree.c: lets git reach its files outside the workspace. */
int loader_add_worktree(struct loader *loader);

/* standing.c: reads the machine's and the user's files, and those of SYSGATE_RULES. */
int loader_read_standing_files(struct loader *loader);
int loader_read_variable(struct loader *loader);

/* anchor.c: the relative patterns of the files that are read between these start at `folder`. */
void loader_enter_folder(struct loader *loader, const char *folder);
void loader_leave_folder(struct loader *loader);

/* project_rules.c */
int loader_read_project_rules(struct loader *loader);
int loader_read_sealed(struct loader *loader, const char *folder, const char *name,
                       struct sealing *sealing);
const char *loader_name_of(const struct loader *loader, const struct project_rules *file);
/* Takes in the next file. False if that is not what was trusted. */
bool sealing_add(struct sealing *sealing, const char *path, const struct buffer *text);
void sealing_free(struct sealing *sealing);

/* untrusted.c: comes after the base, since only then is it known which values tighten. */
int loader_read_untrusted(struct loader *loader, bool quiet);
