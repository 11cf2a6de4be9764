/* System V IPC and POSIX message queues, of which a run may use only those that it made. */
#include <limits.h>
#include <mqueue.h>
#include <sys/ipc.h>
#include <sys/syscall.h>

#include "supervisor/calls/call.h"
#include "supervisor/gate/grants.h"
#include "supervisor/tracee/memory.h"

static long refuse_foreign(struct call *call)
{
    return call_refuse(call, EPERM,
                       call_rank(call) ? "that object was made outside the run, or with more rights"
                                       : "the run did not make that object");
}

static int get(const struct call *call, int flags)
{
    uint64_t key = call_word(call, ROLE_NAME);
    int number = call->row->number;

    return or_errno((int)(call_has(call, ROLE_SIZE)
                              ? syscall(number, key, call_word(call, ROLE_SIZE), flags)
                              : syscall(number, key, flags)));
}

struct outcome handle_ipc_get(struct call *call)
{
    enum creation creation = call->row->implied;
    int flags = call_int(call, ROLE_MODE), id = -EEXIST;

    /* Only an exclusive creation proves that the object is new. The lock keeps the two steps one.
     */
    names_lock(HOLD_ALONE);
    if (flags & IPC_CREAT || call_int(call, ROLE_NAME) == IPC_PRIVATE)
        id = get(call, flags | IPC_EXCL);
    if (id >= 0)
        grants_adopt(call->inquiry.gate->grants, creation, &id, sizeof id, call_rank(call));
    if (id != -EEXIST || (flags & IPC_CREAT && flags & IPC_EXCL))
        return outcome_of(id);

    id = get(call, flags & ~IPC_CREAT);
    return outcome_of(
        id < 0 || grants_own(call->inquiry.gate->grants, creation, &id, sizeof id, call_rank(call))
            ? id
            : refuse_foreign(call));
}

struct outcome handle_ipc_use(struct call *call)
{
    int id = call_int(call, ROLE_NAME);

    if (id < 0)
        return outcome_of(-EINVAL);
    /* The commands that take an index rather than an id only show what /proc/sysvipc does. */
    return grants_own(call->inquiry.gate->grants, call->row->implied, &id, sizeof id,
                      call_rank(call))
               ? outcome_continue()
               : outcome_of(refuse_foreign(call));
}

struct outcome handle_queue_open(struct call *call)
{
    const struct buffer *name = &call->paths[0];
    uint64_t attributes_address = call_word(call, ROLE_DATA);
    int flags = call_int(call, ROLE_FLAGS), result = call->path_errors[0];
    struct mq_attr attributes;

    if (result == 0 && attributes_address)
        result = memory_read(call->thread, attributes_address, &attributes, sizeof attributes);
    if (result == 0)
        result = call_lock_to_create(call, HOLD_ALONE);
    if (result < 0)
        return outcome_of(result);

    bool own = grants_own(call->inquiry.gate->grants, CREATION_QUEUE, buffer_text(name),
                          name->length, call_rank(call));
    int fd = or_errno((int)syscall(
        SYS_mq_open, buffer_text(name), own || !(flags & O_CREAT) ? flags : flags | O_EXCL,
        call_int(call, ROLE_MODE), attributes_address ? &attributes : NULL));
    if (!own && (flags & O_CREAT ? fd == -EEXIST && !(flags & O_EXCL) : fd >= 0)) {
        close_descriptor(&fd);
        return outcome_of(refuse_foreign(call));
    }
    if (fd >= 0)
        grants_adopt(call->inquiry.gate->grants, CREATION_QUEUE, name->data, name->length,
                     call_rank(call));
    return call_give(call, fd, true);
}

struct outcome handle_queue_unlink(struct call *call)
{
    const struct buffer *name = &call->paths[0];

    if (call->path_errors[0])
        return outcome_of(call->path_errors[0]);

    names_lock(HOLD_ALONE);
    if (!grants_own(call->inquiry.gate->grants, CREATION_QUEUE, buffer_text(name), name->length,
                    call_rank(call))) {
        AUTO_CLOSE int fd =
            or_errno((int)syscall(SYS_mq_open, buffer_text(name), O_RDONLY, 0, NULL));
        return outcome_of(fd < 0 ? fd : refuse_foreign(call));
    }
    grants_forget(call->inquiry.gate->grants, CREATION_QUEUE, name->data, name->length);
    return outcome_of(or_errno_long(syscall(SYS_mq_unlink, name->data)));
}
