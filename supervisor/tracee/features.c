/* What this kernel, and any sandbox around sysgate, lets the supervisor do. */
#include "supervisor/tracee/features.h"

#include <limits.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/kernel.h"
#include "supervisor/tracee/identity.h"

enum {
    LANDLOCK_ABI_WITH_SCOPES = 6
};

struct features features;

/* The kernel checks the flags first, so a null program tells whether it knows them. */
static bool filter_takes(unsigned long flags)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, NULL) < 0 && errno == EFAULT;
}

static bool can_take_descriptors(void)
{
    AUTO_CLOSE int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    AUTO_CLOSE int copy = self < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, self, self, 0);

    return copy >= 0;
}

static bool threads_have_pidfds(void)
{
    AUTO_CLOSE int self = (int)syscall(SYS_pidfd_open, gettid(), PIDFD_THREAD);

    return self >= 0;
}

static bool can_reach_memory(void)
{
    char byte = 0;
    struct iovec span = {&byte, 1};

    return process_vm_readv(getpid(), &span, 1, &span, 1, 0) == 1 &&
           process_vm_writev(getpid(), &span, 1, &span, 1, 0) == 1;
}

static bool can_insist_on_regular(void)
{
    struct open_how how = {.flags = O_CLOEXEC | OPENAT2_REGULAR};
    AUTO_CLOSE int root = (int)syscall(SYS_openat2, AT_FDCWD, "/", &how, sizeof how);

    return root < 0 && errno == EFTYPE;
}

static bool proc_is_ours(void)
{
    char text[16] = "";

    return readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid();
}

int features_probe(struct error *error)
{
    if (!proc_is_ours())
        return error_set(error, ENOENT, "/proc is not mounted for this process namespace");
    if (!filter_takes(SECCOMP_FILTER_FLAG_NEW_LISTENER))
        return error_system(error, negative_errno(), "seccomp user notification is not available");
    if (syscall(SYS_openat2, AT_FDCWD, "", NULL, 0) < 0 && errno != EINVAL)
        return error_system(error, negative_errno(), "openat2 is not available");

    long landlock = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    features = (struct features){
        .landlock = landlock > 0 ? (int)landlock : 0,
        .signal_scope = landlock >= LANDLOCK_ABI_WITH_SCOPES,
        .killable =
            filter_takes(SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV),
        .ptrace = ptrace(PTRACE_SEIZE, INT_MAX, NULL, NULL) < 0 && errno == ESRCH,
        .getfd = can_take_descriptors(),
        .thread_pidfd = threads_have_pidfds(),
        .vm_access = can_reach_memory(),
        .open_regular = can_insist_on_regular(),
        .privileged = identity_is_privileged(),
        .root = geteuid() == 0,
    };
    return 0;
}
