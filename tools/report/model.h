/* What a report holds, shared by the parts that build it and those that show it. */
#pragma once

#include "audit/totals.h"
#include "base/map.h"
#include "rules/accept.h"
#include "tools/report/report.h"
#include "tools/steps/list.h"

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
    MOST_SECRET_READS = 4096,
    MOST_SECRETS_USED = 1000,
    MOST_CHANGES = 100000,
    MOST_CHANGE_BYTES = 24 << 20,
    MOST_NOTICES = 20,
    LONGEST_COMMAND = 1000,
};

enum effect {
    EFFECT_DENIED,
    EFFECT_WOULD_STOP,
    EFFECT_CONTACTED,
    EFFECT_REQUESTED,
    EFFECT_LISTENED,
    EFFECT_CHANGED,
    EFFECT_DELETED,
    EFFECT_READ,
    EFFECT_RAN,
    /* Those before have their subjects listed; these are folded into counts. */
    EFFECT_SYSTEM,
    EFFECT_FAILED,
    EFFECT_TEMPORARY,
    EFFECT_KINDS,
    LISTED_EFFECTS = EFFECT_SYSTEM,
};

/* What is ordinary for a program, going by its name. */
enum program_role {
    ROLE_GIT = 1 << 0,
    ROLE_PACKAGER = 1 << 1,
    ROLE_COMPILER = 1 << 2,
    ROLE_FETCHER = 1 << 3,
    ROLE_INTERPRETER = 1 << 4,
};

/* A path, an endpoint or another name, held once. */
struct reported_subject {
    const char *text;
    const struct reported_process *creator; /* NULL if the run did not make it by this name */
    bool moved_in;                          /* it had another name before the run */
    const struct reported_process *writer;  /* the last one */
    int64_t written;     /* the record, in the writer's run, in which it did so */
    bool linked;         /* the run gave it a second name, by which it could write it */
    bool after_download; /* it did so after a connection */
    struct reported_process *changer; /* the last to change it in any way */
};

/* One record that bears out a finding. */
struct evidence {
    const char *run;
    int64_t seq;
    const struct reported_process *process; /* NULL if the record names none */
    const char *action;
    const char *subject;
    const char *host; /* where a secret may have gone, or NULL */
    const char
        *obstacle; /* "denied", "held", "missing" or "failed"; NULL if the call went through */
    bool self_reported;
};

/* That a process had one effect on one subject. */
struct touch {
    struct touch *next;
    const char *subject;
    const char *from; /* the name that it had before, or NULL */
    enum effect effect;
};

/* A process for as long as it runs one program. An exec starts another, beneath this one. */
struct reported_process {
    const char *run;
    size_t number; /* in order of appearance, since pids repeat */
    int64_t pid;
    int64_t ppid;
    struct reported_process
        *parent; /* NULL for the command itself, and where the log does not say */
    struct reported_process
        *origin; /* the first program of the same process, which may be this one */
    struct reported_process *successor; /* the program that it turned into */
    struct reported_process *first_child;
    struct reported_process *next_sibling;
    const char *exe;
    const char *image; /* `exe` of its records, as JSON; of a script, that is its interpreter */
    const char *exe_hash;
    const char *cwd;
    const char *under; /* as the log has it, a JSON array; NULL if it is under nothing */
    char *command;     /* NULL if it made no exec */
    unsigned roles;
    bool recorded;      /* false while it is known only as another's parent */
    bool suspect;       /* has a finding */
    bool orphan;        /* its place in the tree is missing from the log */
    bool acted;         /* has done more than look for a program to run */
    bool downloaded;    /* of an origin: itself or through a child */
    bool is_saved;      /* its run keeps an undo store */
    bool changes_known; /* from the undo store, and not guessed from its calls */
    enum {
        ENDING_UNKNOWN,
        ENDING_EXIT,
        ENDING_SIGNAL
    } ending;
    int status;
    int64_t elder_at; /* of an origin: the latest record whose process descends from it, */
    int generations;  /* and by how far */
    uint32_t counts[EFFECT_KINDS]; /* subjects if listed, calls if folded */
    struct touch *first_touch;
    struct touch *last_touch;
};

/* All that one program did of one kind, or all that it only tried. */
struct finding {
    enum finding_kind kind;
    const struct reported_process *process;
    bool happened;
    int harm;       /* of its gravest call, which comes first after the causes */
    uint64_t order; /* how many records came before it */
    uint64_t calls;
    bool abridged;      /* it has more subjects than `evidence` has room for */
    size_t cause_count; /* how many of the first pieces of evidence only lead up to the rest */
    size_t evidence_count;
    struct evidence evidence[MOST_EVIDENCE];
    char *stack;          /* of the first call, if it was recorded */
    char *folder;         /* of a mass deletion: one that held all the files */
    struct buffer accept; /* the lines that would accept it, as a string list */
};

struct finding_list {
    struct finding items[MOST_FINDINGS];
    size_t count;
    uint64_t unlisted; /* calls that found the list full */
};

/* What a [deny] rule of the run protects. */
enum sensitivity {
    GUARD_NONE,
    GUARD_SECRET,
    GUARD_CREDENTIAL, /* a secret that the default profile knows */
    GUARD_RUNS_LATER,
};

/* See expected.h. The buffers are string lists of patterns. */
struct expected {
    struct buffer secrets, writes;
    struct map hosts; /* by the rule's name */
    struct buffer accepted[FINDING_KINDS];
    struct ruleset *rules; /* as they are now; NULL if they cannot be loaded */
    bool load_failed, used_present;
};

struct secret_read {
    struct evidence evidence;
    bool expected; /* the user's rules name the file */
    int gravity;   /* the higher, the sooner a connection is tied to it */
};

/* That one program used a secret of [secrets] with one host, or for one kind of signature. */
struct secret_use {
    const char *name, *host;
    const struct reported_process *process;
    uint64_t requests;
};

struct report {
    struct report_options options;
    struct totals totals;
    uint64_t self_reported;
    uint64_t sightings; /* calls that were added to findings, named there or not */
    bool fast;
    const char *state; /* "finished", "running" or "unfinished" */
    struct report_outcome outcome;
    char *notices[MOST_NOTICES + 1]; /* ends with NULL */
    struct buffer runs;              /* their ids, as a string list */
    size_t run_count;
    struct buffer started; /* the time of the first */

    /* Of the run that is being read, or was read last. */
    const char *run; /* its id, or NULL */
    char *path;
    struct buffer start_line, end_line;
    struct entry start, end; /* with no members if there is no such record */
    struct buffer workspace, home;
    struct guarded_list *later;
    struct expected expected;
    struct map guards;                                  /* by the rule's name */
    size_t run_start;                                   /* the number of its first process */
    struct map pids;                                    /* the latest program of each */
    struct secret_read secret_reads[MOST_SECRET_READS]; /* a ring */
    size_t secret_read_count;

    struct reported_process **processes;
    size_t process_count, command_bytes;
    size_t exec_count; /* how many of those are a process's later programs */
    struct reported_process *first_root;
    struct reported_process *overflow; /* stands for all those past the cap */

    struct map subjects, touches;
    size_t subject_bytes;
    bool subjects_capped, touches_capped, secret_reads_capped;

    struct buffer changes; /* JSON objects */
    size_t change_count;
    bool has_changes, changes_capped;

    struct secret_use secrets_used[MOST_SECRETS_USED];
    size_t secret_use_count;

    struct finding_list findings[FINDING_KINDS];
    const struct finding *ranked[FINDING_KINDS * MOST_FINDINGS];
    struct map accepted;         /* a key for each finding that was */
    struct evidence download;    /* the latest; it has no subject if there has been none */
    struct finding deletions[2]; /* those that were made, and those that were denied */
    uint64_t accepted_deletions[2];
};

static inline const char *effect_name(enum effect effect)
{
    static const char *const names[] = {
        [EFFECT_DENIED] = "denied",       [EFFECT_WOULD_STOP] = "would_stop",
        [EFFECT_CONTACTED] = "contacted", [EFFECT_LISTENED] = "listened",
        [EFFECT_CHANGED] = "changed",     [EFFECT_DELETED] = "deleted",
        [EFFECT_READ] = "read",           [EFFECT_RAN] = "ran",
        [EFFECT_SYSTEM] = "system",       [EFFECT_FAILED] = "failed",
        [EFFECT_TEMPORARY] = "temporary", [EFFECT_REQUESTED] = "requested",
    };

    return names[effect];
}

/* Moves a long buffer to the style's stream. The last byte stays, for JSON's commas. */
void report_spill(const struct report_style *style, struct buffer *out);
__attribute__((format(printf, 2, 3))) void report_notice(struct report *report, const char *format,
                                                         ...);
