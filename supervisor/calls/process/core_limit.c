/* setrlimit and prlimit64 on RLIMIT_CORE, which has to stay as it is: 0 would let a dump through.
 */
#include "supervisor/calls/call.h"
#include "supervisor/limits/core_dumps.h"
#include "supervisor/tracee/memory.h"

/* Programs lower the limit in order to have no dumps, so they are told that they have. */
struct outcome handle_core_limit(struct call *call)
{
    const struct rlimit kept = {core_dumps_limit(), core_dumps_limit()};
    struct rlimit wanted;
    struct outcome permitted = handle_other_process(call);

    if (permitted.type != OUTCOME_CONTINUE)
        return permitted;

    /* The target is the run's, but the call must not continue. */
    int result = memory_read(call->thread, call_word(call, ROLE_DATA), &wanted, sizeof wanted);
    if (result < 0)
        return outcome_of(result);
    if (wanted.rlim_cur > wanted.rlim_max)
        return outcome_of(-EINVAL);
    if (wanted.rlim_max > kept.rlim_max)
        return outcome_of(-EPERM);
    return outcome_of(
        call_word(call, ROLE_ARGS)
            ? memory_write(call->thread, call_word(call, ROLE_ARGS), &kept, sizeof kept)
            : 0);
}
