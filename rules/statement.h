/* Rules as written, one statement a value: what loading produces and compiling consumes. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "rules/verdict.h"

/* The source of the rules that let git reach what lies outside the workspace. */
#define WORKTREE_SOURCE "worktree"

/* What built-in profiles, and copies of them, may add to a key: "read.file.quiet". */
enum mark {
    MARK_QUIET = 1 << 0,     /* see struct ruling */
    MARK_FILE = 1 << 1,      /* matches no directory, and so nothing beneath one */
    MARK_REMOVABLE = 1 << 2, /* does not match the removal of a name */
    MARK_TEMP = 1 << 3,      /* an allow that stops at a HOME beneath it, and at others' files */
    MARK_DEMOTED =
        1 << 4,           /* never written: an allow on writing that the base made one on reading */
    MARK_LIFTS = 1 << 5,  /* a built-in allow that lifts as a user's does */
    MARK_MASKED = 1 << 6, /* a deny of a file's secrets alone; an allow that lifts no such deny */
    MARK_KEYS = 1 << 7,   /* a deny that holds only for a file which is a private key */
    MARK_COVERS = MARK_MASKED | MARK_KEYS,
    MARK_BOUND = 1 << 24, /* never written: a mask by [secrets], which nothing takes off */
    MARK_SLOW = 1 << 14,  /* a cover that --fast may pass once it has found nothing there to hide */
    MARK_FOREIGN = 1 << 11, /* matches only another program's files in a temp folder */
    MARK_CACHE = 1 << 9,    /* an allow on writing whose writes each project keeps to itself */
    MARK_FRESH = 1 << 10,   /* such a cache, of which the user's own contents are not shown */
    MARK_STATE = 1 << 12,   /* an allow on writing that names an agent's own state */
    MARK_ERRAND = 1 << 18,  /* objects to nothing, and names a host that an agent does without */

    /* These belong under a command. */
    MARK_OUTSIDE = 1 << 16, /* does not match what is inside; see policy_is_inside() */
    MARK_OWN = 1 << 17,     /* objects to nothing, and names a command that the section spares */

    /* With these the line matches nothing. It names one path for gate/followed.c to start from. */
    MARK_GIT_SETTINGS = 1 << 20,
    MARK_TOOL_SETTINGS = 1 << 21,
    MARK_CERTIFICATES = 1 << 22,
    MARK_LISTED = 1 << 23,
    MARKS_FOLLOWED = MARK_GIT_SETTINGS | MARK_TOOL_SETTINGS | MARK_CERTIFICATES | MARK_LISTED,
};

/* Of two asks that match, that of the earlier role is named: no answer to the other lifts it. */
enum source_role {
    SOURCE_OTHER,
    SOURCE_USER,      /* the file that an answer of "everywhere" adds to */
    SOURCE_PROJECT,   /* the sysgate.ini that an answer of "always" adds to */
    SOURCE_UNTRUSTED, /* a sysgate.ini that can only tighten, or a file that it includes */
};

/* A rules file, a built-in profile, or all the flags. */
struct source {
    char *name; /* the FILE of "FILE:LINE" */
    bool built_in;
    enum source_role role;
    char *folder; /* where its relative patterns started, if not at the workspace */
};

struct statement {
    size_t source; /* index into the ruleset's sources */
    unsigned line;
    enum verdict verdict; /* the section; for a default, its value */
    enum kind kind;
    bool exception;
    unsigned marks;
    /*
     * Without quotes, comment, marks and "!". Backslash escapes and "~" are still there, and each
     * ${NAME} has been replaced by its value, escaped so that it is literal. NULL for a default.
     */
    char *pattern;
    char *variable;     /* NAME in ".cache.NAME", or the format in ".masked.FORMAT"; or NULL */
    const char *reason; /* from the "reason" line above it, or NULL; one of the ruleset's */
    const char *under;  /* the very `command` of one of the ruleset's `unders`, or NULL */
};

enum rewrite_kind {
    REWRITE_PATH,
    REWRITE_HOST,
    REWRITE_COMMAND,
    REWRITE_KIND_COUNT,
};

/* One value of [rewrite]. Each side is kept as a statement's pattern is. */
struct rewrite_statement {
    size_t source;
    unsigned line;
    enum rewrite_kind kind;
    char *from;
    char *to;
};

enum limit {
    LIMIT_TIME,
    LIMIT_CPU,
    LIMIT_CPUS,
    LIMIT_MEMORY,
    LIMIT_PROCESSES,
    LIMIT_OPEN_FILES,
    LIMIT_FILE_SIZE,
    LIMIT_DISK,
    LIMIT_OUTPUT,
    LIMIT_LOG,
    LIMIT_ASK,
    LIMIT_COUNT,
};

/* The line that set a single value; 0 if none did. */
struct origin {
    size_t source;
    unsigned line;
};

/* One variable of [env]. */
struct setting {
    char *name;
    char *value;
    struct origin origin;
};

enum {
    MOST_UNDERS = 64,
    LONGEST_UNDER = 1024,
};

/* What follows "under" in a header. Sections that have the same text there share one. */
struct under {
    char *command; /* kept as a statement's pattern is */
    struct origin origin;
    unsigned kinds; /* a bit for each that its sections have a rule of */
    unsigned marks; /* all that those rules have */
};

struct binding;

struct ruleset {
    char *workspace;       /* real and absolute */
    char *named_workspace; /* absolute, with the links that it was named by */
    char *home;            /* absolute, as the environment has it; may be NULL */
    char *starters_home;   /* if `home` is that of --user; else NULL */
    uid_t user;            /* that user's number */
    char *project;         /* the workspace or a folder above it; see base/project.h */
    char *outermost;     /* folder of a sysgate.ini or top of the work tree, whichever is higher */
    char *rules_folder;  /* of the sysgate.ini, present or not, that "always" adds to */
    char *borrowed_seal; /* of that file, if it is trusted as a copy of another work tree's */
    char *user_rules;    /* the path of the user's file, present or not; may be NULL */
    struct source *sources;
    size_t source_count;
    struct statement *rules;
    size_t rule_count;
    struct under *unders;
    size_t under_count;
    char **reasons;
    size_t reason_count;
    struct rewrite_statement *rewrites;
    size_t rewrite_count;
    struct setting *settings;
    size_t setting_count;
    struct binding *bindings; /* see bindings.h */
    size_t binding_count;
    struct acceptance *acceptances; /* see rules/accept.h */
    size_t acceptance_count;
    struct statement defaults[KIND_COUNT]; /* the one that won for each kind */
    /* Milliseconds, bytes or a count; for `cpus`, thousandths of a processor. 0 is no limit. */
    int64_t limits[LIMIT_COUNT];
    struct origin limit_origins[LIMIT_COUNT];
    bool steps; /* of [run] */
    struct origin steps_origin;
    /* Every file that was read, and those that a later run would read, present or not: absolute,
     * with links left as they were named. */
    char **files;
    size_t file_count;
};

static inline enum source_role statement_role(const struct ruleset *ruleset,
                                              const struct statement *statement)
{
    return ruleset->sources[statement->source].role;
}

/* Adds "KEY = VALUE", as it could stand in a rules file. */
void statement_format(struct buffer *out, const struct statement *statement);
/* Adds what stands between the brackets of its section's header. */
void statement_format_section(struct buffer *out, const struct statement *statement);
/* Adds the key alone: the kind and its marks. */
void statement_format_key(struct buffer *out, const struct statement *statement);

const char *rewrite_kind_name(enum rewrite_kind kind);
/* Adds "KEY = FROM -> TO", as it could stand in a rules file. */
void rewrite_format(struct buffer *out, const struct rewrite_statement *rewrite);

const char *limit_name(enum limit limit);
/* Adds the limit's value, as it could stand in a rules file. False if nothing has given it one. */
bool limit_format(struct buffer *out, const struct ruleset *ruleset, enum limit limit);
