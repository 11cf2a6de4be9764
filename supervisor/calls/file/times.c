/* utime, utimes, futimesat and utimensat. */
#include <sys/time.h>
#include <utime.h>

#include "supervisor/calls/file/metadata.h"
#include "supervisor/tracee/memory.h"

static long set_times(struct call *call, const struct timespec times[2])
{
    /* With no path at all, these calls act on their directory argument as an open file. */
    if (!call_word(call, ROLE_PATH) && call_int(call, ROLE_DIR) != AT_FDCWD) {
        if (call_int(call, ROLE_FLAGS))
            return -EINVAL;
        call->arguments[ROLE_FD] = call_word(call, ROLE_DIR);
        call->roles |= 1U << ROLE_FD;
    }

    /* Tools touch each entry of a cache that they use, which is not worth a copy of it. */
    int result = metadata_find(call, KIND_WRITE);
    if (result == 0 && call->resolved[0].layer == LAYER_LENT &&
        resolved_is(&call->resolved[0], S_IFREG))
        return gate_path(&call->inquiry, KIND_WRITE, &call->resolved[0], 0);
    if (result == 0)
        result = metadata_permit_change(call, 0);
    if (result < 0)
        return result;
    return or_errno(utimensat(call->resolved[0].object, "",
                              call_word(call, ROLE_DATA) ? times : NULL, AT_EMPTY_PATH));
}

static int read_times(struct call *call, void *out, size_t size)
{
    uint64_t address = call_word(call, ROLE_DATA);

    return address ? memory_read(call->thread, address, out, size) : 0;
}

struct outcome handle_utime(struct call *call)
{
    struct utimbuf given = {0};
    int result = read_times(call, &given, sizeof given);
    const struct timespec times[2] = {{.tv_sec = given.actime}, {.tv_sec = given.modtime}};

    return outcome_of(result < 0 ? result : set_times(call, times));
}

struct outcome handle_utimes(struct call *call)
{
    struct timeval given[2] = {{0}};
    struct timespec times[2];
    int result = read_times(call, given, sizeof given);

    if (result < 0)
        return outcome_of(result);
    for (int i = 0; i < 2; i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
            return outcome_of(-EINVAL);
        TIMEVAL_TO_TIMESPEC(&given[i], &times[i]);
    }
    return outcome_of(set_times(call, times));
}

struct outcome handle_utimensat(struct call *call)
{
    struct timespec times[2] = {{0}};
    int result = read_times(call, times, sizeof times);

    if (result < 0)
        return outcome_of(result);
    if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT) {
        call->inquiry.record.op = NULL; /* the kernel does not even look at the path */
        return outcome_of(0);
    }
    return outcome_of(set_times(call, times));
}
