/* Calls that act on another process, which must be one of the run's and have no more rights. */
#include "supervisor/calls/process/others.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "supervisor/gate/peers.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/tracee/tree.h"

enum {
    PIDFD_SIGNAL_PROCESS_GROUP_FLAG = 1 << 2
};

/* The processes that a group, or "every process", stands for. */
struct crowd {
    pid_t group; /* 0 for all */
    const struct thread *sender;
    int signal; /* to send to each that is within its reach, or -1 */
    unsigned inside, outside, signalled;
};

static long refuse_outsider(struct call *call, pid_t pid)
{
    bool is_above = call_rank(call) && (pid < 0 || tree_contains(pid) == 1);

    call->inquiry.record.target_pid = stated(pid);
    return call_refuse(call, EPERM,
                       !is_above ? "its target is a process outside the run"
                       : pid > 0 ? "its target is a process that has more rights"
                                 : "its target is outside the run, or has more rights");
}

/* As tree_contains(). */
static int is_within_reach(const struct thread *caller, pid_t pid)
{
    int inside = tree_contains(pid);

    return inside == 1 ? label_reaches(caller->label, pid) : inside;
}

long others_permit(struct call *call, pid_t pid)
{
    AS_SUPERVISOR;
    int inside = pid <= 0 || pid == call->thread->pid ? 1 : is_within_reach(call->thread, pid);

    /* To the kernel, 0 is the caller and what is below it nobody. */
    return inside == 0 ? refuse_outsider(call, pid) : inside < 0 ? inside : 0;
}

static void count_member(pid_t pid, const struct lineage *lineage, void *context)
{
    struct crowd *crowd = context;

    if (crowd->group ? lineage->group != crowd->group : pid == crowd->sender->pid)
        return;

    int inside = is_within_reach(crowd->sender, pid);
    crowd->inside += inside == 1;
    crowd->outside += inside == 0;
    if (inside == 1 && crowd->signal >= 0 && kill(pid, crowd->signal) == 0)
        crowd->signalled++;
}

static pid_t group_of(const struct call *call, pid_t group)
{
    return group ? group : getpgid(call->thread->pid);
}

static bool group_is_inside(const struct call *call, pid_t group)
{
    struct crowd crowd = {.group = group, .sender = call->thread, .signal = -1};

    return tree_survey(count_member, &crowd) && crowd.outside == 0 &&
           (crowd.inside > 0 || (kill(-group, 0) < 0 && errno == ESRCH));
}

struct outcome handle_other_process(struct call *call)
{
    long result = others_permit(call, call_int(call, ROLE_PID));

    if (result == 0)
        result = others_permit(call, call_int(call, ROLE_PID2));
    return result < 0 ? outcome_of(result) : outcome_continue();
}

struct outcome handle_priority(struct call *call)
{
    int which = call_int(call, ROLE_MODE) - (int)call->row->implied;
    pid_t who = call_int(call, ROLE_PID);

    if (which != PRIO_PGRP)
        return which == PRIO_USER ? outcome_of(refuse_outsider(call, who))
                                  : handle_other_process(call);

    /* Performed, since another thread could change which group is the caller's own. */
    const __u64 *given = call->thread->call.args;
    who = group_of(call, who);
    if (!group_is_inside(call, who))
        return outcome_of(refuse_outsider(call, -who));
    return outcome_of(or_errno_long(syscall(call->row->number, given[0], who, given[2])));
}

/* PR_SCHED_CORE. Which group is meant could change before the kernel looks. */
struct outcome handle_core_sharing(struct call *call)
{
    if (call_int(call, ROLE_MODE) == PR_SCHED_CORE_SCOPE_PROCESS_GROUP)
        return outcome_of(
            call_refuse(call, EPERM, "a group can have members that are out of reach"));
    return handle_other_process(call);
}

/* A terminal stops a whole group when one member reads it from the background. */
struct outcome handle_join_group(struct call *call)
{
    pid_t group = call_int(call, ROLE_PID);

    if (group <= 0 || group == getpgrp() || tree_contains(group) == 1 ||
        group_is_inside(call, group))
        return outcome_continue();
    return outcome_of(refuse_outsider(call, -group));
}

/* One command stops the server that another of the session has started. */
static bool reaches_peer(const struct call *call, pid_t pid, int signal_number)
{
    const struct peers *peers = call->inquiry.gate->peers;
    uid_t sender = identity_file_user();
    AS_SUPERVISOR;

    return peers && !call_rank(call) && tree_contains(pid) == 0 &&
           peers_signal(peers, pid, signal_number, sender);
}

struct outcome handle_kill(struct call *call)
{
    pid_t pid = call_int(call, ROLE_PID);
    int signal_number = call_int(call, ROLE_VALUE);

    /* That only asks whether it lives, as servers do of the agent that started them. */
    if (pid > 0 && signal_number == 0 && tree_contains(pid) == 1)
        return outcome_continue();
    if (pid > 0 && reaches_peer(call, pid, signal_number))
        return outcome_of(0);
    if (signal_number == 0 && features.signal_scope)
        return outcome_continue();
    /* The scope keeps a signal inside the run, but knows nothing of sections. */
    if (pid > 0 || (pid == 0 && features.signal_scope && !call_rank(call)))
        return handle_other_process(call);
    if (pid == INT32_MIN || signal_number < 0 || signal_number > SIGRTMAX)
        return outcome_of(pid == INT32_MIN ? -ESRCH : -EINVAL);

    struct crowd crowd = {
        pid == -1 ? 0 : group_of(call, -pid), call->thread, signal_number, 0, 0, 0};
    if (pid < -1 && group_is_inside(call, crowd.group))
        return outcome_continue();

    /* The command starts out in sysgate's own group, and "kill 0" must still reach its part. */
    tree_survey(count_member, &crowd);
    if (crowd.inside == 0 && crowd.outside > 0)
        return outcome_of(refuse_outsider(call, pid));
    return outcome_of(crowd.signalled ? 0 : crowd.inside ? -EPERM : -ESRCH);
}

struct outcome handle_pidfd_signal(struct call *call)
{
    AUTO_CLOSE int pidfd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    uint64_t details_address = call_word(call, ROLE_DATA);
    int flags = call_int(call, ROLE_FLAGS);
    struct descriptor_info info;
    siginfo_t details;
    long result = pidfd < 0 ? pidfd : descriptor_describe_own(pidfd, &info);
    if (result < 0 || info.pid <= 0)
        return outcome_of(result < 0 ? result : info.pid < 0 ? -ESRCH : -EBADF);
    if (flags & PIDFD_SIGNAL_PROCESS_GROUP_FLAG && !group_is_inside(call, info.pid))
        return outcome_of(refuse_outsider(call, -info.pid));

    result = others_permit(call, info.pid);
    if (result == 0 && details_address)
        result = memory_read(call->thread, details_address, &details, sizeof details);
    if (result < 0)
        return outcome_of(result);
    return outcome_of(
        or_errno_long(syscall(SYS_pidfd_send_signal, pidfd, call_int(call, ROLE_VALUE),
                              details_address ? &details : NULL, flags)));
}

static long permit_owner(struct call *call, const struct f_owner_ex *owner)
{
    if (owner->type != F_OWNER_PGRP)
        return others_permit(call, owner->pid);
    return !owner->pid || group_is_inside(call, owner->pid) ? 0
                                                            : refuse_outsider(call, -owner->pid);
}

/* A descriptor that came from above may have its owner there. */
static long permit_present_owner(struct call *call, int fd)
{
    struct f_owner_ex owner = {0};

    return call_rank(call) && fcntl(fd, F_GETOWN_EX, &owner) == 0 ? permit_owner(call, &owner) : 0;
}

/* The owner of a descriptor gets a signal of the program's choosing whenever there is input. */
struct outcome handle_set_owner(struct call *call)
{
    AUTO_CLOSE int fd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    int request = call_int(call, ROLE_VALUE);
    struct f_owner_ex owner = {.type = F_OWNER_PID, .pid = call_int(call, ROLE_DATA)};
    long result = fd < 0 ? fd : 0;

    if (result == 0 && request == F_SETOWN_EX)
        result = memory_read(call->thread, call_word(call, ROLE_DATA), &owner, sizeof owner);
    else if (result == 0 && request != F_SETOWN)
        result =
            memory_read(call->thread, call_word(call, ROLE_DATA), &owner.pid, sizeof owner.pid);
    if (result < 0 || owner.pid == INT32_MIN)
        return outcome_of(result < 0 ? result : -EINVAL);
    if (request != F_SETOWN_EX && owner.pid < 0)
        owner = (struct f_owner_ex){F_OWNER_PGRP, -owner.pid};

    names_lock(HOLD_ALONE); /* against handle_async() */
    result = permit_owner(call, &owner);
    return outcome_of(result < 0 ? result : or_errno(fcntl(fd, F_SETOWN_EX, &owner)));
}

/* A terminal with no owner takes its foreground group for one, and the program can choose that. */
struct outcome handle_async(struct call *call)
{
    AUTO_CLOSE int fd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    bool by_flags = call_int(call, ROLE_VALUE) == F_SETFL;
    struct f_owner_ex owner = {0};
    int value = call_int(call, ROLE_DATA), result = fd < 0 ? fd : 0;

    if (result == 0 && !by_flags)
        result = memory_read(call->thread, call_word(call, ROLE_DATA), &value, sizeof value);
    if (result < 0)
        return outcome_of(result);

    names_lock(HOLD_ALONE);
    if (value && (result = (int)permit_present_owner(call, fd)) < 0)
        return outcome_of(result);
    if (isatty(fd) && (fcntl(fd, F_GETOWN_EX, &owner) < 0 ||
                       (owner.pid == 0 && fcntl(fd, F_SETOWN, call->thread->pid) < 0)))
        return outcome_of(negative_errno());
    return outcome_of(or_errno(by_flags ? fcntl(fd, F_SETFL, value) : ioctl(fd, FIOASYNC, &value)));
}

struct outcome handle_owner_signal(struct call *call)
{
    if (!call_rank(call))
        return outcome_continue();

    AUTO_CLOSE int fd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    long result = fd < 0 ? fd : permit_present_owner(call, fd);
    return outcome_of(result < 0 ? result
                                 : or_errno(fcntl(fd, F_SETSIG, call_int(call, ROLE_DATA))));
}
