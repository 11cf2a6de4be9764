/* Gets a caller's registers for a stack trace. */
#include "supervisor/notify/snapshot.h"

#include "supervisor/gate/stacks.h"

static void keep_registers(struct call *call)
{
    struct snapshot *snapshot = &call->thread->snapshot;

    registers_for_unwinding(&call->trace.registers, &snapshot->registers);
    snapshot->call = call->thread->call;
    snapshot->unclaimed = true;
}

/* A signal handler's call may have come in between, and then the registers are not this one's. */
static void claim(struct thread *thread)
{
    struct snapshot *snapshot = &thread->snapshot;

    if (snapshot->unclaimed && !memcmp(&snapshot->call, &thread->call, sizeof thread->call))
        snapshot->id = thread->id;
    snapshot->unclaimed = false;
}

/* Never once a question has been answered, since the answer may hold for this call alone. */
static bool send_back(struct call *call)
{
    if (call->thread->snapshot.id == call->thread->id || call->inquiry.approval.answer ||
        trace_seize(&call->trace, call->thread) < 0)
        return false;
    call->follow_up = keep_registers;
    return true;
}

static bool sends_messages(const struct row *row)
{
    return row->handle == handle_sendto || row->handle == handle_sendmsg ||
           row->handle == handle_sendmmsg;
}

/* Otherwise a call is sent back only once it is objected to, so allowed file calls cost nothing. */
static bool cannot_wait_for_verdict(const struct call *call)
{
    const struct row *row = call->row;

    /* These ask their questions on the spot, and may have acted by the time they return. */
    if (row->handle == handle_connect || row->handle == handle_bind ||
        row->handle == handle_listen || sends_messages(row))
        return true;
    return row->op && (stacks_mode() == STACKS_ALL || call->inquiry.gate->observing);
}

bool snapshot_before(struct call *call)
{
    if (stacks_mode() == STACKS_OFF)
        return false;
    claim(call->thread);
    return cannot_wait_for_verdict(call) && send_back(call);
}

bool snapshot_after(struct call *call, long result)
{
    const struct inquiry *inquiry = &call->inquiry;

    return stacks_mode() != STACKS_OFF && result < 0 && !cannot_wait_for_verdict(call) &&
           (inquiry->record.verdict || inquiry->pending) && send_back(call);
}
