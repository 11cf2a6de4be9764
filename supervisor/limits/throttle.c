/* Pauses the run with SIGSTOP and SIGCONT. */
#include "supervisor/limits/throttle.h"

#include <signal.h>

#include "base/array.h"
#include "base/clock.h"
#include "supervisor/tracee/status.h"

#define BIT_OF(signal_number) (UINT64_C(1) << ((signal_number)-1))

enum {
    MOST_DEPTH = 1024,
    PATIENCE_MILLISECONDS = 100,
    MOST_DEFIANCE_NANOSECONDS = 1000000000,
};

static unsigned holds;   /* in this pause */
static int64_t defiance; /* CPU time that was used in it by what should have been stopped */

/* In any other state, a process takes its signal before it can look at its children again. */
static void wait_for_stop(pid_t pid, int64_t deadline)
{
    struct lineage lineage;

    while (status_lineage(pid, &lineage) == 0 && strchr("RS", lineage.state) &&
           clock_milliseconds() < deadline)
        usleep(100);
}

static uint64_t pending_in(const struct buffer *status)
{
    return status_number(status, "\nShdPnd:", 16) | status_number(status, "\nSigPnd:", 16);
}

/* Two stops that are pending together become one, which would then be taken for ours and undone. */
static bool is_being_stopped(const struct census_member *member)
{
    AUTO_BUFFER struct buffer status = {0};

    return census_read(member, "status", &status) == 0 && pending_in(&status) & BIT_OF(SIGSTOP);
}

/* A parent that is stopped first and continued last never sees that its child was stopped. */
static void stop_with_ancestors(struct census_member *member, int64_t deadline)
{
    struct census_member *line[MOST_DEPTH];
    size_t depth = 0;

    for (; member && member->state != 'T' && depth < MOST_DEPTH; member = census_find(member->ppid))
        line[depth++] = member;
    while (depth-- > 0) {
        if (!line[depth]->hold && !is_being_stopped(line[depth]) &&
            kill(line[depth]->pid, SIGSTOP) == 0)
            line[depth]->hold = ++holds;
        if (depth > 0)
            wait_for_stop(line[depth]->pid, deadline);
    }
}

static bool is_traced_from_outside(const struct buffer *status)
{
    pid_t tracer = (pid_t)status_number(status, "\nTracerPid:", 10);

    return tracer && !census_find(tracer);
}

/* SIGCONT discards the stop signals that came meanwhile, Ctrl-Z for one, so they are sent again. */
static void resume(const struct census_member *member, int64_t deadline)
{
    static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    AUTO_BUFFER struct buffer status = {0};

    /* The supervisor may have put the stop aside, to deliver it when it lets go. */
    while (census_read(member, "status", &status) == 0 && is_traced_from_outside(&status) &&
           clock_milliseconds() < deadline) {
        buffer_truncate(&status, 0);
        usleep(100);
    }

    uint64_t pending = pending_in(&status);
    if (pending & BIT_OF(SIGSTOP) && strstr(buffer_text(&status), "\nState:\tT"))
        return; /* one stop has been taken and another waits, so one of them is not ours */
    kill(member->pid, SIGCONT);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (pending & BIT_OF(stops[i]))
            kill(member->pid, stops[i]);
}

bool throttle_hold(const struct census *census)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    for (size_t i = 0; i < census->count; i++) {
        struct census_member *member = census->members[i];

        if (member->hold && member->held_samples++ > 0)
            defiance += member->recent_cpu_time;
        if (!member->hold || !member->recent_cpu_time || member->state == 'T')
            continue;
        /* It has been woken, or is slow to stop. Either way, exactly one stop must be left. */
        resume(member, deadline);
        kill(member->pid, SIGSTOP);
    }
    for (size_t i = 0; i < census->count; i++)
        if (!census->members[i]->hold && census->members[i]->recent_cpu_time)
            stop_with_ancestors(census->members[i], deadline);
    return defiance < MOST_DEFIANCE_NANOSECONDS;
}

static int latest_first(const void *a, const void *b)
{
    unsigned first = (*(struct census_member *const *)a)->hold,
             second = (*(struct census_member *const *)b)->hold;

    return (first < second) - (first > second);
}

void throttle_release(const struct census *census)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    if (!holds)
        return;
    qsort(census->members, census->count, sizeof(struct census_member *), latest_first);
    for (size_t i = 0; i < census->count && census->members[i]->hold; i++) {
        resume(census->members[i], deadline);
        census->members[i]->hold = census->members[i]->held_samples = 0;
    }
    holds = 0;
    defiance = 0;
}

bool throttle_holds(pid_t pid)
{
    const struct census_member *member = census_find(pid);

    return member && member->hold;
}
