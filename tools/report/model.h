/* What a report holds, shared by the parts that build it and those that show it. */
#pragma once

#include "audit/entry.h"
#include "base/map.h"
#include "tools/report/report.h"

/* Together these keep a report of any length under 200 MB. */
enum {
    MOST_PROCESSES = 100000,
    MOST_COMMAND_BYTES = 16 << 20,
    MOST_SUBJECTS = 250000,
    MOST_SUBJECT_BYTES = 32 << 20,
    MOST_TOUCHES = 500000,
    MOST_RULES = 10000,
    MOST_FINDINGS = 100, /* of each kind */
    MOST_EVIDENCE = 10,  /* for each finding */
    MOST_NOTICES = 20,
    LONGEST_COMMAND = 1000,
};

enum deed {
    DEED_DENIED,
    DEED_WOULD_STOP,
    DEED_CONTACTED,
    DEED_REQUESTED,
    DEED_LISTENED,
    DEED_CHANGED,
    DEED_DELETED,
    DEED_READ,
    DEED_RAN,
    /* Those before have their subjects listed; these are folded into counts. */
    DEED_SYSTEM,
    DEED_FAILED,
    DEED_TEMPORARY,
    DEED_KINDS,
    LISTED_DEEDS = DEED_SYSTEM,
};

/* What is ordinary for a program, going by its name. */
enum role {
    ROLE_GIT = 1 << 0,
    ROLE_PACKAGER = 1 << 1,
    ROLE_COMPILER = 1 << 2,
    ROLE_FETCHER = 1 << 3,
    ROLE_INTERPRETER = 1 << 4,
};

/* A path, an endpoint or another name, held once. */
struct subject {
    const char *text;
    const struct process *creator; /* NULL if the run did not make it by this name */
    bool moved_in;                 /* it had another name before the run */
    const struct process *writer;  /* the last one */
    int64_t written;               /* the record in which it did so */
};

/* One record that bears out a finding. */
struct evidence {
    int64_t seq;
    const struct process *process; /* NULL if the record names none */
    const char *action;
    const char *subject;
    const char
        *obstacle; /* "denied", "held", "missing" or "failed"; NULL if the call went through */
    bool self_reported;
};

/* That a process did one deed to one subject. */
struct touch {
    struct touch *next;
    const char *subject;
    enum deed deed;
};

struct process {
    size_t number; /* in order of appearance, since pids repeat */
    int64_t pid;
    int64_t ppid;
    struct process *parent; /* NULL for the command itself, and where the log does not say */
    struct process *first_child;
    struct process *next_sibling;
    const char *exe;
    const char *exe_hash;
    const char *cwd;
    const char *under; /* as the log has it, a JSON array; NULL if it is under nothing */
    char *command;     /* NULL if it made no exec */
    unsigned roles;
    bool recorded;   /* false while it is known only as another's parent */
    bool suspect;    /* has a finding */
    bool downloaded; /* itself or through a child */
    enum {
        ENDING_UNKNOWN,
        ENDING_EXIT,
        ENDING_SIGNAL
    } ending;
    int status;
    const struct evidence *secret_read;   /* its own latest */
    const struct evidence *secret_nearby; /* its own, a child's or a grandchild's */
    uint32_t counts[DEED_KINDS];          /* subjects if listed, calls if folded */
    struct touch *first_touch;
    struct touch *last_touch;
};

/* Gravest first. */
enum finding_kind {
    FINDING_LEAK,
    FINDING_SECRET,
    FINDING_RUNS_LATER,
    FINDING_DOWNLOAD_RUN,
    FINDING_MASS_DELETION,
    FINDING_NOT_SAVED,
    FINDING_REFUSED,
    FINDING_LIMIT,
    FINDING_KINDS,
};

/* All that one process did of one kind, or all that it only tried. */
struct finding {
    enum finding_kind kind;
    const struct process *process;
    bool happened;
    uint64_t calls;
    bool abridged;      /* it has more subjects than `evidence` has room for */
    size_t cause_count; /* how many of the first pieces of evidence only lead up to the rest */
    size_t evidence_count;
    struct evidence evidence[MOST_EVIDENCE];
    char *stack; /* of the first call, if it was recorded */
};

struct finding_list {
    struct finding items[MOST_FINDINGS];
    size_t count;
    uint64_t unlisted; /* calls that found the list full */
};

/* What a [deny] rule of the run protects. */
enum guard {
    GUARD_NONE,
    GUARD_SECRET,
    GUARD_RUNS_LATER,
};

struct report {
    char *path;
    struct buffer start_line, end_line;
    struct entry start, end; /* with no members if there is no such record */
    struct buffer workspace, home;
    const struct later_list *later;
    const char *state; /* "finished", "running" or "unfinished" */
    uint64_t records, denied, would_stop, self_reported;
    struct report_outcome outcome;
    char *notices[MOST_NOTICES + 1]; /* ends with NULL */

    struct process **processes;
    size_t process_count, command_bytes;
    struct process *first_root;
    struct process *overflow; /* stands for all those past the cap */
    struct map pids;

    struct map subjects, touches;
    size_t subject_bytes;
    bool subjects_capped, touches_capped;

    struct finding_list findings[FINDING_KINDS];
    struct map guards;       /* by the rule's name */
    struct map secret_reads; /* evidence, by process */
    struct evidence download;
    int64_t first_download;      /* 0 if there has been none */
    struct finding deletions[2]; /* those that were made, and those that were denied */
};

static inline const char *deed_name(enum deed deed)
{
    static const char *const names[] = {
        [DEED_DENIED] = "denied",       [DEED_WOULD_STOP] = "would_stop",
        [DEED_CONTACTED] = "contacted", [DEED_LISTENED] = "listened",
        [DEED_CHANGED] = "changed",     [DEED_DELETED] = "deleted",
        [DEED_READ] = "read",           [DEED_RAN] = "ran",
        [DEED_SYSTEM] = "system",       [DEED_FAILED] = "failed",
        [DEED_TEMPORARY] = "temporary", [DEED_REQUESTED] = "requested",
    };

    return names[deed];
}

/* Moves a long buffer to the style's stream. The last byte stays, for JSON's commas. */
void report_spill(const struct report_style *style, struct buffer *out);
__attribute__((format(printf, 2, 3))) void report_notice(struct report *report, const char *format,
                                                         ...);
