/* What can be learnt of a process that is not the supervisor's child, given its pidfd. */
#include "supervisor/tracee/pidfd.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "supervisor/tracee/status.h"

/* The kernel's struct pidfd_info, which older headers lack. */
struct pidfd_facts {
    uint64_t mask, cgroup;
    uint32_t thread, process, parent;
    uint32_t users_and_groups[8];
    int32_t status;
};

#define GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)

enum {
    FACT_IDS = 1 << 0,
    FACT_EXIT = 1 << 3,
};

static bool read_reaped(int pidfd, int *status)
{
    struct pidfd_facts facts = {.mask = FACT_EXIT};

    if (ioctl(pidfd, GET_FACTS, &facts) < 0 || !(facts.mask & FACT_EXIT))
        return false;
    *status = facts.status;
    return true;
}

static bool read_zombie(pid_t pid, int pidfd, int *status)
{
    struct stat_fields fields;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    /* To whoever may not look into the process the field reads 0, and this link gives EACCES. */
    if ((readlink(path, &(char){0}, 1) < 0 && errno != ENOENT) ||
        status_read_stat(pid, &fields) < 0)
        return false;
    /* Only until it is reaped is the number its own. */
    if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) < 0 && errno != EPERM)
        return false;
    *status = (int)fields.numbers[STAT_EXIT_STATUS];
    return true;
}

/* It can be reaped between the first two. */
bool pidfd_read_ending(pid_t pid, int pidfd, int *status)
{
    return read_reaped(pidfd, status) || read_zombie(pid, pidfd, status) ||
           read_reaped(pidfd, status);
}

/* The request is two releases older than its answer about exits. */
bool pidfd_keeps_endings(void)
{
    AUTO_CLOSE int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    struct utsname system;

    return ioctl(self, GET_FACTS, &(struct pidfd_facts){.mask = FACT_IDS}) == 0 &&
           uname(&system) == 0 && strverscmp(system.release, "6.15") >= 0;
}

pid_t pidfd_read_parent(pid_t pid, int pidfd)
{
    struct pidfd_facts facts = {.mask = FACT_IDS};
    struct lineage lineage;

    if (ioctl(pidfd, GET_FACTS, &facts) == 0 && facts.mask & FACT_IDS)
        return (pid_t)facts.parent;

    int result = status_lineage(pid, &lineage);
    return result < 0 ? result : lineage.ppid;
}
