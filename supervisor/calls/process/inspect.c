/*
 * Calls that look into another process, in a run whose processes differ in their rights. Landlock
 * sees them all as equals. A number can pass to another process between the check and the call, so
 * none of these is left to the kernel on the strength of a number alone.
 */
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "supervisor/calls/process/others.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"

enum {
    PIECE = 64 << 10
};

/*
 * Every request is judged, not just the attaching: a tracee keeps its number, and a tracer that has
 * lost rights by an exec keeps its tracees.
 */
struct outcome handle_trace(struct call *call)
{
    long request = (long)call_word(call, ROLE_VALUE);

    if (request == PTRACE_TRACEME)
        return outcome_continue();
    if (request != PTRACE_ATTACH && request != PTRACE_SEIZE &&
        label_reaches(call->thread->label, call_int(call, ROLE_PID)) != 0)
        return outcome_continue();
    return handle_other_process(call);
}

struct outcome handle_take_descriptor(struct call *call)
{
    if (!call_rank(call))
        return outcome_continue();

    AUTO_CLOSE int pidfd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    struct descriptor_info info = {0};
    long result = pidfd < 0 ? pidfd : descriptor_describe_own(pidfd, &info);

    if (result == 0)
        result = info.pid > 0 ? others_permit(call, info.pid) : info.pid < 0 ? -ESRCH : -EBADF;
    if (result < 0)
        return outcome_of(result);
    call->lingering_matters = true;
    return call_give(call,
                     or_errno((int)syscall(SYS_pidfd_getfd, pidfd, call_int(call, ROLE_VALUE),
                                           call_int(call, ROLE_FLAGS))),
                     true);
}

/* What is left of a list of ranges. */
struct ranges {
    struct iovec *items, *next, *end;
};

static void ranges_free(struct ranges *ranges)
{
    free(ranges->items);
}

static int ranges_read(struct call *call, enum role list, enum role length, struct ranges *out)
{
    uint64_t count = call_word(call, length);

    if (count > IOV_MAX)
        return -EINVAL;
    out->items = out->next = must_allocate(count + 1, sizeof *out->items);
    out->end = out->items + count;

    int result =
        memory_read(call->thread, call_word(call, list), out->items, count * sizeof *out->items);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = out->items[i].iov_len > SSIZE_MAX ? -EINVAL : 0;
    return result;
}

/* Passes over `done` bytes, and returns how many follow in one range. */
static size_t ranges_advance(struct ranges *ranges, size_t done)
{
    ranges->next->iov_base =
        (void *)((uintptr_t)ranges->next->iov_base + done); // NOLINT(performance-no-int-to-ptr)
    ranges->next->iov_len -= done;
    while (ranges->next < ranges->end && !ranges->next->iov_len)
        ranges->next++;
    return ranges->next->iov_len;
}

/* Returns how many bytes it moved, or a negative errno if none. */
static long move_piece(struct call *call, int memory, uint64_t own, off_t other, size_t length)
{
    AUTO_FREE char *bytes = must_resize(NULL, length, 1);
    bool writes = call->row->implied;
    int result = writes ? memory_read(call->thread, own, bytes, length) : 0;
    ssize_t moved = result < 0 ? 0
                    : writes   ? pwrite(memory, bytes, length, other)
                               : pread(memory, bytes, length, other);

    if (moved <= 0)
        return result ?: -EFAULT;
    return writes ? moved : memory_write(call->thread, own, bytes, (size_t)moved) ?: moved;
}

static long move_all(struct call *call, int memory, struct ranges *own, struct ranges *other)
{
    long total = 0, moved = 0;

    while (total < INT32_MAX - PIECE) {
        size_t room = ranges_advance(own, (size_t)moved),
               wanted = ranges_advance(other, (size_t)moved);

        if (!room || !wanted)
            break;
        moved = move_piece(call, memory, (uintptr_t)own->next->iov_base,
                           (off_t)other->next->iov_base, MIN(MIN(room, wanted), PIECE));
        if (moved < 0)
            return total ?: moved;
        total += moved;
    }
    return total;
}

/* The folder stays that process's, and its memory is opened only once it has been judged. */
static int open_memory(struct call *call, pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d", pid);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    long result = folder < 0 ? -ESRCH : others_permit(call, pid);

    if (result < 0)
        return (int)result;

    int memory = openat(folder, "mem", (call->row->implied ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    return memory >= 0 ? memory : errno == EACCES ? -EPERM : -ESRCH;
}

/* process_vm_readv, and with `implied` process_vm_writev. */
struct outcome handle_memory(struct call *call)
{
    CLEANUP(ranges_free) struct ranges own = {0}, other = {0};
    pid_t pid = call_int(call, ROLE_PID);

    if (!call_rank(call) || pid == call->thread->pid)
        return handle_other_process(call);
    if (call_word(call, ROLE_MODE))
        return outcome_of(-EINVAL);

    int result = ranges_read(call, ROLE_DATA, ROLE_SIZE, &own)
                     ?: ranges_read(call, ROLE_ARGS, ROLE_ARGS_SIZE, &other);
    if (result != 0)
        return outcome_of(result);

    AUTO_CLOSE int memory = open_memory(call, pid);
    return outcome_of(memory < 0 ? memory : move_all(call, memory, &own, &other));
}
