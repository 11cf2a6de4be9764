/* The memory that the run has in use, where no cgroup counts it. */
#include "supervisor/limits/footprint.h"

#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/map.h"
#include "supervisor/limits/shmem.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/status.h"

struct use {
    int64_t own, shared;
};

static int64_t bytes_of(const struct buffer *text, const char *label)
{
    return (int64_t)status_number(text, label, 10) * 1024;
}

static void count_if_held(pid_t tid, void *count)
{
    struct lineage lineage;

    if (status_lineage(tid, &lineage) == 0 && lineage.state == 'D')
        ++*(int64_t *)count;
}

/*
 * A guess, for where kcmp is refused. A full copy can have its parent's figures too, so each child
 * that is excused takes one of the parent's threads that wait as vfork makes them.
 */
static bool seems_vforked(const struct census_member *member, const struct census_member *parent,
                          struct map *waiting)
{
    if (member->mapped != parent->mapped || member->resident != parent->resident)
        return false;

    int64_t *left = map_find(waiting, &parent->pid, sizeof parent->pid);
    if (!left) {
        left = map_add(waiting, &parent->pid, sizeof parent->pid);
        census_each_thread(parent, count_if_held, left);
    }
    return (*left)-- > 0;
}

/* Between vfork and exec, a child shows all of its parent's memory as its own. */
static bool borrows_memory(const struct census_member *member, struct map *waiting)
{
    const struct census_member *parent = census_find(member->ppid);

    if (!parent || member->state == 'Z')
        return false;

    long order = syscall(SYS_kcmp, member->pid, parent->pid, KCMP_VM, 0, 0);
    return order < 0 ? seems_vforked(member, parent, waiting) : order == 0;
}

static struct use use_of(const struct census_member *member, bool exact)
{
    AUTO_BUFFER struct buffer status = {0};
    AUTO_BUFFER struct buffer shares = {0};

    if (census_read(member, "status", &status) < 0)
        return (struct use){0};

    int64_t tables = bytes_of(&status, "\nVmPTE:") + bytes_of(&status, "\nHugetlbPages:");
    int result = exact ? census_read(member, "smaps_rollup", &shares) : -ENODATA;
    if (result == -ESRCH || result == -ENOENT)
        return (struct use){0};
    if (result < 0)
        return (struct use){tables + bytes_of(&status, "\nRssAnon:") +
                                bytes_of(&status, "\nVmSwap:"),
                            bytes_of(&status, "\nRssShmem:")};
    return (struct use){tables + bytes_of(&shares, "\nPss_Anon:") + bytes_of(&shares, "\nSwapPss:"),
                        bytes_of(&shares, "\nPss_Shmem:")};
}

static int64_t measure(const struct census *census, bool exact)
{
    int64_t files = shmem_held(census, exact) + usage_tally()->tmpfs_growth;
    CLEANUP(map_free) struct map waiting = {.value_size = sizeof(int64_t)};
    struct use total = {0};

    for (size_t i = 0; i < census->count; i++) {
        if (exact && borrows_memory(census->members[i], &waiting))
            continue;

        struct use use = use_of(census->members[i], exact);
        total.own += use.own;
        total.shared += use.shared;
    }
    /* A file in memory that is also mapped shows in both. */
    return total.own + MAX(total.shared, files);
}

int64_t footprint_ceiling(const struct census *census)
{
    return measure(census, false);
}

int64_t footprint_exact(const struct census *census)
{
    return measure(census, true);
}
