/* Calls that are trapped only for the sake of a limit. */
#include <linux/falloc.h>

#include "supervisor/calls/call.h"
#include "supervisor/limits/forks.h"
#include "supervisor/limits/growth.h"
#include "supervisor/tracee/descriptor.h"

struct outcome handle_fork(struct call *call)
{
    return forks_admit(call->thread) ? outcome_continue() : outcome_of(-EAGAIN);
}

/*
 * One call could take the whole disk between two readings. A descriptor that is swapped after this
 * look gains only that much: the next reading catches it.
 */
struct outcome handle_fallocate(struct call *call)
{
    const int frees = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE;
    int64_t length = (int64_t)call_word(call, ROLE_SIZE);
    AUTO_CLOSE int file = descriptor_pin(call->thread, call_int(call, ROLE_FD));
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return outcome_of(file < 0 ? file : negative_errno());
    if (length <= 0 || call_int(call, ROLE_MODE) & frees || growth_admits(&status, length))
        return outcome_continue();
    return outcome_of(-EDQUOT);
}
