/* Calls that are refused outright, and those about the caller itself. */
#include <sys/syscall.h>

#include "preload/protocol.h"
#include "supervisor/calls/call.h"
#include "supervisor/tracee/lend.h"
#include "supervisor/tracee/registers.h"
#include "supervisor/tracee/traits.h"

struct outcome handle_refused(struct call *call)
{
    return outcome_of(call_refuse(call, call->row->error, call->row->reason));
}

struct outcome handle_unknown(struct call *call)
{
    const struct seccomp_data *data = &call->thread->call;

    buffer_format(&call->name, "%s%d",
                  data->arch == NATIVE_ARCHITECTURE ? "" : "32-bit:", data->nr);
    call->inquiry.record.name = call->name.data;
    return handle_refused(call);
}

/* Each thread has its own identity, and makes no further call until this one is over. */
struct outcome handle_identity(struct call *call)
{
    traits_note_identity_call();
    call->thread->stale = true;
    return outcome_continue();
}

struct outcome handle_umask(struct call *call)
{
    (void)call;
    traits_note_umask_call();
    return outcome_continue();
}

/* The supervisor could not read a caller that is not dumpable. No core is dumped in any case. */
struct outcome handle_dumpable(struct call *call)
{
    call->inquiry.record.name = "prctl";
    call->inquiry.record.reason = "PR_SET_DUMPABLE 0 is acknowledged but not applied";
    return outcome_of(gate_grant(&call->inquiry, RULE_METADATA));
}

struct outcome handle_adopter(struct call *call)
{
    process_note_adopter(call->thread->process);
    return outcome_continue();
}

struct outcome handle_question(struct call *call)
{
    switch (call_int(call, ROLE_VALUE)) {
    case SYSGATE_PRESENT:
        return outcome_of(1);
    case SYSGATE_WAS_WAITING:
        return outcome_of(call->was_waiting);
    case SYSGATE_FORKED:
        /* This only says where to look: the kernel says whose child it is. */
        process_release(process_meet(call_int(call, ROLE_PID)));
        return outcome_of(0);
    case SYSGATE_EXITING:
        process_note_exiting(call->thread->process, call_int(call, ROLE_PID));
        return outcome_of(0);
    default:
        return outcome_of(-EINVAL);
    }
}

static void close_around_channel(struct call *call)
{
    uint64_t first = (unsigned)call_int(call, ROLE_VALUE),
             last = (unsigned)call_int(call, ROLE_VALUE2);
    uint64_t channel = (uint64_t)lend_channel(), flags = call_word(call, ROLE_FLAGS);
    long result = 0;

    if (first < channel)
        result =
            trace_call(&call->trace, SYS_close_range, (uint64_t[6]){first, channel - 1, flags});
    if (result == 0 && last > channel)
        result = trace_call(&call->trace, SYS_close_range, (uint64_t[6]){channel + 1, last, flags});
    trace_finish(&call->trace, result);
}

/* ENOSYS would not do: closefrom() then tries to close the channel by hand, for ever. */
struct outcome handle_close_range(struct call *call)
{
    unsigned channel = (unsigned)lend_channel();

    if ((unsigned)call_int(call, ROLE_VALUE) > channel ||
        (unsigned)call_int(call, ROLE_VALUE2) < channel)
        return outcome_continue();
    call->follow_up = close_around_channel;
    return outcome_stop();
}
