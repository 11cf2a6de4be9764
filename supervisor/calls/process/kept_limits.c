/* setrlimit and prlimit64 on the limits that have to stay as they are. */
#include "supervisor/calls/process/others.h"
#include "supervisor/limits/core_dumps.h"
#include "supervisor/tracee/memory.h"

static long pretend(struct call *call, const struct rlimit *kept)
{
    struct rlimit wanted;
    long result =
        others_permit(call, call_int(call, ROLE_PID))
            ?: memory_read(call->thread, call_word(call, ROLE_DATA), &wanted, sizeof wanted);

    if (result != 0)
        return result;
    if (wanted.rlim_cur > wanted.rlim_max)
        return -EINVAL;
    if (wanted.rlim_max > kept->rlim_max)
        return -EPERM;
    return call_word(call, ROLE_ARGS)
               ? memory_write(call->thread, call_word(call, ROLE_ARGS), kept, sizeof *kept)
               : 0;
}

/* 0 would let a dump through. Programs ask for that to have no dumps, so they are told they have.
 */
struct outcome handle_core_limit(struct call *call)
{
    return outcome_of(pretend(call, &(struct rlimit){core_dumps_limit(), core_dumps_limit()}));
}

/* RLIMIT_LOCKS holds the label. Linux does not enforce it, so no program misses the change. */
struct outcome handle_label_limit(struct call *call)
{
    struct rlimit kept;

    return outcome_of(or_errno(getrlimit(RLIMIT_LOCKS, &kept)) ?: pretend(call, &kept));
}
