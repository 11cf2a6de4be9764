/*
 * The limit on processes and threads, where no cgroup holds it. Starts are trapped and ends are
 * not, so the count only rises until it reaches the limit, and is then taken afresh.
 */
#include "supervisor/limits/forks.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/mutex.h"
#include "supervisor/limits/census.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/tracee/status.h"
#include "supervisor/workers/pool.h"

enum {
    LONGEST_FORK_MILLISECONDS = 200
};

/* Leave to fork, whose child a census might not show yet. */
struct permit {
    pid_t tid;
    uint64_t notification;
    int64_t given;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map permits = {.value_size = sizeof(struct permit)};
static int64_t at_most = 1;

/* A thread does not sleep lightly inside a fork, so one that does is past it. */
static bool may_be_unused(void *value, void *unused)
{
    const struct permit *permit = value;
    struct lineage lineage;

    (void)unused;
    if (clock_milliseconds() - permit->given > LONGEST_FORK_MILLISECONDS)
        return false;
    return listener_is_waiting(permit->notification) ||
           (status_lineage(permit->tid, &lineage) == 0 && strchr("RD", lineage.state));
}

/* Returns once it is certain whether there is room. */
static void recount(int64_t limit)
{
    AS_SUPERVISOR;

    for (;;) {
        map_sweep(&permits, may_be_unused, NULL);

        int64_t present = census_take()->threads;
        at_most = present + (int64_t)permits.count;
        if (present >= limit || at_most < limit)
            return;
        pool_step_aside();
        usleep(1000);
    }
}

bool forks_admit(const struct thread *thread)
{
    HOLD(&lock);
    int64_t limit = usage_limit(LIMIT_PROCESSES);

    map_remove(&permits, &thread->tid, sizeof thread->tid);
    if (at_most >= limit)
        recount(limit);
    if (at_most >= limit) {
        usage_hit(LIMIT_PROCESSES);
        return false;
    }
    at_most++;
    *(struct permit *)map_add(&permits, &thread->tid, sizeof thread->tid) =
        (struct permit){thread->tid, thread->id, clock_milliseconds()};
    return true;
}
