/*
 * The one gate. A handler brings each thing that a call would touch; the gate gathers the facts,
 * has policy_decide() rule on them, puts any question, and at the end writes the call's record.
 * Every judging function returns 0 to go on, the negative errno that the call must fail with, or
 * under the names lock DETOUR_ASK.
 */
#pragma once

#include <stdatomic.h>

#include "audit/writer.h"
#include "base/map.h"
#include "rules/decision.h"
#include "rules/under.h"
#include "supervisor/gate/followed.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/gate/self_protection.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/resolve/space.h"
#include "supervisor/tracee/thread.h"

#define VERDICT_HOLD "hold"
#define RULE_FAILED "sysgate:failed"
#define RULE_REPORTED "sysgate:reported"
#define RULE_METADATA "sysgate:metadata"

/* Those given so far; see answers.h. Zeroed, it is ready. */
struct answers {
    pthread_mutex_t lock;
    struct map memories;
    size_t bytes;
    struct answer_file *file; /* the session's, or NULL */
};

/* The program whose commands are the steps; see calls/exec/jobs.h. Zeroed, it is ready. */
struct agent {
    pthread_mutex_t lock;
    pid_t pid;
    bool runs_script; /* it is a shell that was given -c */
    char *file;       /* if it is one whose habits are known; else NULL */
    char *image;      /* that it runs as: that file, or its interpreter */
};

struct gate {
    const struct ruleset *ruleset;
    const struct policy *policy;
    const struct rewrites *rewrites; /* NULL if there are none in force */
    const struct self_protection *guard;
    struct audit_writer *audit;
    struct file_space files;
    unsigned needs;              /* which rows of the table of calls apply; see row_needs() */
    struct masks *masks;         /* see masked/masks.h */
    struct saving *saving;       /* see calls/file/saving.h; NULL outside a run */
    struct vault *vault;         /* see secrets/vault.h; NULL if no secret is bound */
    struct ssh_access *ssh;      /* see ssh_access.h; NULL unless a secret is for ssh */
    struct ssh_agent *ssh_agent; /* see ssh/agent.h; the same */
    bool observing;
    bool fast; /* reads that Landlock can judge may skip the gate */
    struct answers answers;
    struct grants *grants;
    const struct peers *peers; /* NULL outside a session */
    struct host_names *host_names;
    struct followed followed;
    struct buffer bundles;        /* of roots, that the command's variables name: a string list */
    atomic_bool kept_to_loopback; /* a server has been, and the user was told */

    /* The rest of what a run's calls are judged by. NULL outside a run. */
    const struct deniable *deniable; /* see calls/syscall_rules.h; NULL if the rules deny none */
    const struct proxies *proxies;   /* see network/proxy.h */
    struct hard_links *hard_links;   /* see calls/file/hard_links.h */
    struct kept_plans *kept_plans;   /* see calls/exec/plan.h */

    /* For guarded files; see guarded/ and calls/guarded/drafts.h. NULL outside a run. */
    struct survey *survey;
    struct known *known;
    struct holding *holding;
    struct reviews *reviews;
    struct trusted_commits *commits;
    struct drafts *drafts;

    /* For telling which program an exec runs; see calls/exec/program.h. */
    struct map programs; /* from a real path to the names that lead there, as a string list */
    int64_t began_us;    /* every file that the run changes gets this time or a later one */

    struct steps *steps; /* see steps.h; NULL in most runs */
    struct agent agent;

    atomic_ullong allowed, denied, probes, unenforced;
    atomic_llong processes;
    atomic_bool hid_process; /* a notice has said that other processes are hidden */
    atomic_int failure;      /* of the log, as a negative errno; the run must stop */
    pthread_rwlock_t closing;
    bool closed;
};

/* What came of a call's questions. It is kept when the call is handled afresh. */
struct approval {
    const char *by;
    const char *answer, *scope; /* NULL if nobody was asked this time */
    int64_t waited;
    struct buffer once; /* what was allowed for this call alone */
};

/* One call's way through the gate. */
struct inquiry {
    struct gate *gate;
    struct thread *thread;
    struct record record; /* the handler says what the call is about, the gate what came of it */
    bool probing;         /* programs try this and do without, so a denial gets no notice at once */
    bool only_checks;     /* the call asks whether it could, so a question can wait for the act */
    bool outcome_known;   /* `record.error` is set already, and is not the call's own result */
    const char *rewritten_by;  /* the rule, if one has redirected the call */
    const char *mode_withheld; /* why the call's file has less of a mode than it would natively */
    bool never_asks;
    bool cannot_wait; /* so a question gives DETOUR_ASK, as it does under the names lock */
    bool ends_run;
    struct asking *pending; /* a question that could not be put under the names lock */
    struct approval approval;
    struct buffer
        uncovered; /* the files that a folder's move takes from under a cover: a string list */
    char *host;
    char *method, *url;
    char *command; /* that was objected to, as it may be shown; or a request that holds a secret */
    char *subject; /* of the denial */
    char *remedy;
    const char *why; /* what the objecting rule gives as its reason */
    char *reason;    /* that the record points to, where that is not static */
};

static inline uint64_t inquiry_under(const struct inquiry *inquiry)
{
    return label_under(inquiry->thread->label);
}

/* Makes the inquiry ready for another record. */
void inquiry_clear(struct inquiry *inquiry);

int gate_path(struct inquiry *inquiry, enum kind kind, const struct resolved_path *resolved,
              unsigned acts);
/* The rule that allows reading the resolved path, if one does and nothing else has a say; else
 * NULL. With `unless_key`, it does so only if the file is no private key. */
const char *gate_plain_read(const struct inquiry *inquiry, const struct resolved_path *resolved,
                            bool *unless_key);
/* For a new symlink at the resolved path. */
int gate_symlink(struct inquiry *inquiry, const struct resolved_path *resolved);
/* For giving what is at `from`, and all beneath it, the name `to`; with `leaves`, instead. */
int gate_move(struct inquiry *inquiry, const struct resolved_path *from,
              const struct resolved_path *to, bool leaves);
int gate_command(struct inquiry *inquiry, const char *program, const char *invoked,
                 char *const *argv);
/* Records the process's first such call. Returns -code; or 0, if the run is only observed. */
int gate_syscall(struct gate *gate, struct thread *thread, const char *name,
                 const struct ruling *ruling, int code);
/* Asks, or with nobody to ask denies. `reason` must last until the call is recorded. */
int gate_unsaved(struct inquiry *inquiry, enum kind kind, const char *path, const char *reason);

enum {
    HOST_NAME_SIZE = 254
};

/* An address with no name is judged by the names that led the run to it. */
struct contact {
    struct endpoint endpoint;
    bool datagram;
    bool any_port;          /* of a TCP server: the kernel chose it */
    bool proxy;             /* the one that the environment names, which needs no rule */
    bool beyond_proxy;      /* a proxy's target, for which loopback may be another machine's */
    bool rewritten;         /* so only the sections that the caller is under have a say */
    const char *granted_by; /* a rewrite that leads here, which needs no other rule */
    const struct resolved_path *resolved; /* of a unix socket that has a path */

    /* Of an abstract socket: its type, and its exact name with the leading NUL. */
    int type;
    const char *abstract;
    size_t abstract_length;

    /* Filled in by the gate. */
    char host[HOST_NAME_SIZE]; /* the name that it was judged by, or "" */
    bool by_name;         /* only that name lets it through, and others may share the address */
    enum opening opening; /* see requests.h */
    bool loopback_only;   /* the server is let through only if nothing else can reach it */
};

int gate_contact(struct inquiry *inquiry, enum kind kind, struct contact *contact);
/* Whether the caller may listen there with nobody asked. Nothing is recorded. */
bool gate_may_listen(const struct inquiry *inquiry, const struct endpoint *endpoint);
/* What gate_contact() would rule on connecting, with nothing settled or recorded. */
struct ruling gate_preview(const struct inquiry *inquiry, struct contact *contact);

/* Puts the pending question. On 0 the call must be resolved and judged again, from the start. */
int gate_ask(struct inquiry *inquiry);

/* Denies the call whatever the rules and the mode, and returns -code. */
int gate_refuse(struct inquiry *inquiry, int code, const char *rule, const char *reason);
/* The set-user-ID program is to run without its owner's rights: says so if it then fails. */
void gate_note_lost_privilege(const struct inquiry *inquiry, const char *path);
/* A program that has restarted itself is to come under its own section: the same. */
void gate_note_lost_rights(const struct inquiry *inquiry, const char *path, const char *reason);
/* Lets the call through with no rule's say. Returns 0. */
int gate_grant(struct inquiry *inquiry, const char *rule);
/* For a call that failed before it could be judged: notes what the rules would have said. */
void gate_excuse(struct inquiry *inquiry, enum kind kind, const char *path);

/*
 * Writes the record, if the call has an `op`, and gives notice of a denial. It may block, so the
 * names lock must not be held. On failure the call must never return to the program.
 */
int gate_record(struct inquiry *inquiry, long result);
/* Records what is no call, and so is not counted. */
void gate_record_event(struct gate *gate, const struct record *record);
/* Records a read that the process says it has made. */
void gate_record_reported(struct gate *gate, const struct thread *process, const char *path,
                          int error);
/* After this, nothing is written but by the caller. */
void gate_close(struct gate *gate);
