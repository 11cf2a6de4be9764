/* Takes one trapped call from its notification to its reply. */
#include "supervisor/notify/serve.h"

#include "supervisor/calls/syscall_rules.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/limits/log_room.h"
#include "supervisor/notify/reply.h"
#include "supervisor/notify/snapshot.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/pool.h"

enum {
    MOST_QUESTIONS = 16, /* for one call, whose path may be swapped after every answer */
    LOAN_PAUSE_MICROSECONDS = 10000,
    MOST_LOAN_PAUSES = 300, /* since a lender that was stopped keeps its turn */
};

static struct outcome attempt(struct call *call)
{
    if (snapshot_before(call))
        return outcome_stop();
    identity_assume(&call->thread->identity);
    struct outcome outcome = row_is_in_kernel(call->row) ? call_handle(call) : outcome_of(-ENOSYS);
    identity_assume(NULL);
    return snapshot_after(call, outcome.result) ? outcome_stop() : outcome;
}

/* A loan is held until its call comes again, which is after all those that are queued. */
static void await_turn_to_lend(struct thread *thread)
{
    for (int i = 0; i < MOST_LOAN_PAUSES && !thread_may_lend(thread) && pool_step_aside() == 0; i++)
        usleep(LOAN_PAUSE_MICROSECONDS);
}

/*
 * An answer is about a path, and nothing is held while it is awaited. So the call starts again, and
 * goes through only if it still leads to what was approved.
 */
static struct outcome handle_and_ask(struct call *call)
{
    struct outcome outcome = attempt(call);

    for (int asked = 0; outcome.type == OUTCOME_ASK; asked++) {
        int answer = asked < MOST_QUESTIONS ? gate_ask(&call->inquiry) : -EACCES;

        if (answer < 0)
            return outcome_of(answer);
        call_begin_again(call);
        outcome = attempt(call);
    }
    return outcome;
}

static struct outcome handle(struct call *call)
{
    long refusal = call->thread->unchecked ? exec_check_unwatched(call) : 0;

    if (refusal == 0)
        refusal = syscall_rules_apply(call);

    struct outcome outcome = refusal ? outcome_of(refusal) : handle_and_ask(call);
    if (outcome.type == OUTCOME_STOP && call->trace.thread)
        return outcome; /* for a stack trace, which has seized the caller already */
    if (outcome.type == OUTCOME_STOP) {
        await_turn_to_lend(call->thread);
        if (reply_seize(call) == 0)
            return outcome;
        outcome = outcome_of(call_refuse(
            call, EPERM, "it needs ptrace, which is refused here or in use by the program"));
    }
    thread_drop_loans(call->thread);
    return outcome;
}

static void serve_call(struct call *call)
{
    const struct gate *gate = call->inquiry.gate;
    struct outcome outcome;

    /* The thread was found by id, which a dead caller leaves to a stranger. Reading a path checks
     * that. */
    if ((!call->paths[0].length || call->path_errors[0]) && !thread_is_waiting(call->thread))
        return;
    if (!reply_recall(call, &outcome)) {
        outcome = handle(call);
        if (!call->sequel && outcome.type != OUTCOME_STOP)
            call_record(call, outcome.result);
    }

    /* What is not in the log must not return to the program. The run is about to be killed. */
    if (!gate->failure)
        reply(call, outcome);
    else
        trace_kill(&call->trace);
}

void serve(const struct seccomp_notif *notification, void *gate)
{
    atomic_int *failure = &((struct gate *)gate)->failure;
    struct thread *thread;
    struct call call;

    if (!*failure && log_room_runs_out(((struct gate *)gate)->audit)) {
        *failure = LOG_FILLS_DISK;
        pool_ring();
    }
    if (*failure || tree_is_killed() || !log_room_admits_call(((struct gate *)gate)->audit))
        return;
    if (trace_is_injected(notification)) {
        listener_continue(notification->id);
        return;
    }

    fast_reads_collect(gate);

    int result = thread_acquire(notification, &thread);
    if (result < 0) {
        listener_return(notification->id, result);
        return;
    }
    call_begin(&call, gate, thread);
    serve_call(&call);
    call_end(&call);
    thread_release(thread);
}
