/*
 * A trapped call, as its handler sees it. It flows once through: decode, resolve, decide, perform,
 * record, reply. The handler does the middle three, as the caller's user; it never replies.
 * It may return with the names lock held, which belongs to the scope in call_handle().
 */
#pragma once

#include "base/error.h"
#include "base/kernel.h"
#include "supervisor/calls/handlers.h"
#include "supervisor/gate/gate.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/resolve/walk.h"
#include "supervisor/snapshot/intent.h"
#include "supervisor/tracee/trace.h"

struct call {
    const struct row *row;
    struct thread *thread;
    struct inquiry inquiry;

    uint64_t arguments[ROLE_COUNT];
    unsigned roles; /* a bit for each that the call has */
    struct buffer paths[2];
    int path_errors[2]; /* from reading them, which natively shows only when each is resolved */
    struct resolved_path resolved[2];
    struct buffer seen[2]; /* their paths before a rewrite */
    bool was_waiting;      /* the thread's previous call was interrupted while it truly waited */
    struct buffer name;    /* text for the record, which outlives the handler */

    bool needs_lock_alone; /* found out under the shared lock, and kept when it starts again */

    struct intent intent; /* what the saver has been told */
    bool writes_content;  /* and that is of an open or a truncation */
    uid_t file_user;      /* whose rights it is made with */

    int descriptor;
    int descriptor_number; /* that the caller is to have it as, or 0 for the lowest */
    bool close_on_exec;
    bool lingering_matters; /* the supervisor's copy must be closed before the caller goes on */
    int signal;             /* that the call raises in its caller */

    /* Runs with the caller stopped under `trace`: after OUTCOME_STOP, or once it has
     * the descriptor as number `given`. */
    void (*follow_up)(struct call *call);
    int given;

    /* Runs after the reply, while `trace` holds the caller, and writes the record itself. */
    void (*sequel)(struct call *call);
    struct trace trace;

    void *state; /* the handler's, for what the record or the sequel needs */
    void (*end_state)(void *state);
};

/* Decodes the call that the thread is waiting in. */
void call_begin(struct call *call, struct gate *gate, struct thread *thread);
/* Decodes it anew, keeping only what came of its questions. */
void call_begin_again(struct call *call);
/* Runs its handler, again each time that saving has let go of the lock, and tells the saver. */
struct outcome call_handle(struct call *call);
void call_end(struct call *call);

static inline bool call_has(const struct call *call, enum role role)
{
    return call->roles >> role & 1;
}

static inline uint64_t call_word(const struct call *call, enum role role)
{
    return call->arguments[role];
}

static inline int call_int(const struct call *call, enum role role)
{
    return (int)call->arguments[role];
}

static inline uint64_t call_rank(const struct call *call)
{
    return label_rank(call->thread->label);
}

/* Writes the record that the handler has been filling in, if any, and starts an empty one. */
int call_record(struct call *call, long result);
/* The outcome of replying with `fd`, which it takes; or that of a negative result. */
struct outcome call_give(struct call *call, int fd, bool close_on_exec);
/* Refuses the call as a system call, with a record. */
long call_refuse(struct call *call, int code, const char *reason);

/* Resolves a route into the first or second resolved path, and names it in the record. */
int call_walk(struct call *call, int which, const struct route *route, enum kind kind);
/* The same for the call's own first or second path. */
int call_resolve(struct call *call, int which, unsigned walk_flags, enum kind kind);
/* Makes the first resolved path the object of `fd`, a descriptor of the supervisor's, which it
 * takes. */
int call_adopt(struct call *call, int fd);
/* Resolves what a call about one object means: ROLE_FD, or a path with the usual AT_ flags. */
int call_resolve_object(struct call *call, enum kind kind);
/* Takes the names lock with the caller's umask. */
int call_lock_to_create(struct call *call, enum hold hold);
