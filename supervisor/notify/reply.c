/*
 * The one place that answers a trapped call. Three races shape it.
 *
 * A signal can cancel the call between its performance and the reply, unless the kernel has
 * killable waits. The result is then kept, and given to the same call when it is made again.
 *
 * A caller that is woken with its descriptor runs on while the supervisor still has a copy, which
 * would make a new program "text busy". So where that matters the copy is closed before the reply.
 *
 * A caller that must be stopped after its call could make its next one first. So the interrupt is
 * sent before the reply, wherever that does not cancel the call.
 */
#include "supervisor/notify/reply.h"

#include <sodium.h>

#include "base/clock.h"
#include "supervisor/gate/tell.h"
#include "supervisor/limits/rlimits.h"
#include "supervisor/notify/courier.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/lend.h"
#include "supervisor/tracee/lingering.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/workers/pool.h"
#include "supervisor/workers/wait.h"

enum {
    RECALL_MILLISECONDS = 1000,
    SETTLE_MICROSECONDS = 200,
};

static uint64_t fingerprint(const struct call *call)
{
    crypto_generichash_state state;
    uint64_t hash[2];

    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    crypto_generichash_update(&state, (const void *)&call->thread->call,
                              offsetof(struct seccomp_data, args));
    crypto_generichash_update(&state, (const void *)&call->arguments[ROLE_NONE + 1],
                              sizeof call->arguments - sizeof *call->arguments);
    for (int i = 0; i < 2; i++)
        crypto_generichash_update(&state, (const void *)buffer_text(&call->paths[i]),
                                  call->paths[i].length + 1);
    crypto_generichash_final(&state, (void *)hash, sizeof hash);
    return hash[0] | 1;
}

static void keep_undelivered(struct call *call, long result)
{
    struct undelivered *kept = &call->thread->undelivered;

    if (features.killable || result < 0)
        return;
    close_descriptor(&kept->descriptor);
    *kept = (struct undelivered){fingerprint(call), clock_milliseconds(), result,
                                 take_descriptor(&call->descriptor), call->close_on_exec};
}

bool reply_recall(struct call *call, struct outcome *outcome)
{
    struct undelivered *kept = &call->thread->undelivered;

    if (!kept->fingerprint)
        return false;

    bool fresh = clock_milliseconds() - kept->since < RECALL_MILLISECONDS;
    if (fresh && kept->fingerprint != fingerprint(call))
        return false; /* the signal handler's own call */
    kept->fingerprint = 0;
    *outcome = outcome_of(kept->result);
    if (fresh && kept->descriptor >= 0)
        *outcome = call_give(call, take_descriptor(&kept->descriptor), kept->close_on_exec);
    close_descriptor(&kept->descriptor);
    return fresh;
}

int reply_seize(struct call *call)
{
    int result = pool_step_aside();

    return result < 0 ? result : trace_seize(&call->trace, call->thread);
}

/* For a caller that has been seized. Returns whether it has stopped with its call still to make. */
static bool stop_with(struct call *call, long restart)
{
    trace_interrupt(&call->trace);
    listener_return(call->thread->id, restart);
    return trace_wait(&call->trace) == STOP_RESTARTING;
}

/*
 * Only signal delivery turns ERESTARTSYS into a restart or EINTR; a thread that did not pass that
 * way would see the number itself. A stop under ptrace passes that way.
 */
static void reply_interrupted(struct call *call)
{
    if (wait_signal_is_certain(call->thread))
        listener_return(call->thread->id, -ERESTARTSYS);
    else if (reply_seize(call) == 0)
        stop_with(call, -ERESTARTSYS);
    else
        listener_return(call->thread->id, -EINTR);
}

static void reply_continue(struct call *call)
{
    /* The interrupt goes first wherever it does not cancel the call, so no later call can slip in.
     */
    if (call->sequel && features.killable) {
        trace_interrupt(&call->trace);
        /* Before Linux 6.17, a reply that comes while the caller is still waking is lost. */
        if (call->thread->bounced)
            usleep(SETTLE_MICROSECONDS);
    }
    if (call->sequel)
        lingering_await();
    listener_continue(call->thread->id);
    if (call->sequel && !features.killable)
        trace_interrupt(&call->trace);
    if (call->sequel)
        call->sequel(call);
}

/*
 * In one step, the caller runs on while the supervisor still has its copy. Where that could show,
 * as ETXTBSY, a lock or a missing end of file, the copy is closed between two steps.
 */
static void reply_descriptor(struct call *call)
{
    uint64_t id = call->thread->id;
    bool one_step = !call->follow_up && !(call->lingering_matters && features.killable);
    bool lingers = one_step && call->lingering_matters;

    if (lingers)
        lingering_begin();
    call->given = listener_inject(id, call->descriptor, call->descriptor_number,
                                  call->close_on_exec, one_step);
    if (call->given != -ENOENT)
        close_descriptor(&call->descriptor);
    if (lingers)
        lingering_end();
    if (call->given == -ENOENT) {
        keep_undelivered(call, 0);
        return;
    }
    rlimits_note_failure(call->thread->tid, call->given);
    if (call->given >= 0 && call->follow_up && reply_seize(call) == 0) {
        if (stop_with(call, -ERESTARTNOINTR)) {
            call->follow_up(call);
            trace_finish(&call->trace, call->given);
        }
    } else if (call->given < 0 || !one_step) {
        listener_return(id, call->given);
    }
}

/* Only where nothing is left to do after the reply, and no signal can take the call away. */
static bool leave_to_courier(struct call *call)
{
    const struct parcel parcel = {call->thread->id, call->thread->tid, call->descriptor,
                                  call->close_on_exec};

    if (!features.killable || call->follow_up || call->end_state || call->descriptor_number ||
        !courier_offer(&parcel))
        return false;
    call->descriptor = -1;
    return true;
}

static void give_notices(struct call *call)
{
    tell_stopped_caller(&call->trace);
}

/* For a caller that has been seized. */
static void reply_after_notices(struct call *call, long result)
{
    if (!stop_with(call, -ERESTARTNOINTR))
        return keep_undelivered(call, result);
    give_notices(call);
    trace_finish(&call->trace, result);
}

static void reply_result(struct call *call, long result)
{
    rlimits_note_failure(call->thread->tid, result);
    if (!call->signal && tell_is_due(call->thread) && reply_seize(call) == 0)
        return reply_after_notices(call, result);
    /* The signal is pending before the call returns, as natively, unless it would cancel the call.
     */
    if (call->signal && features.killable)
        thread_signal(call->thread, call->signal);
    if (listener_return(call->thread->id, result) == -ENOENT)
        keep_undelivered(call, result);
    else if (call->signal && !features.killable)
        thread_signal(call->thread, call->signal);
}

static void reply_stop(struct call *call)
{
    if (!stop_with(call, -ERESTARTNOINTR))
        return;
    if (call->follow_up)
        call->follow_up(call);
    else
        lend_collect(&call->trace);
}

void reply(struct call *call, struct outcome outcome)
{
    switch (outcome.type) {
    case OUTCOME_DESCRIPTOR:
        if (!call->follow_up && tell_is_due(call->thread))
            call->follow_up = give_notices;
        return leave_to_courier(call) ? (void)0 : reply_descriptor(call);
    case OUTCOME_CONTINUE:
        return reply_continue(call);
    case OUTCOME_STOP:
        return reply_stop(call);
    case OUTCOME_INTERRUPTED:
        return reply_interrupted(call);
    default:
        return reply_result(call, outcome.result);
    }
}
