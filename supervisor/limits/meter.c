/* Measures the run against time, cpu, cpus and memory. */
#include "supervisor/limits/meter.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/footprint.h"
#include "supervisor/limits/shmem.h"
#include "supervisor/limits/throttle.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/status.h"

#define MILLISECOND INT64_C(1000000)

/* A pause is this many times as long as the work before it, which bounds the keeper's share. */
enum {
    PAUSE_FOR_LIMITS = 10,
    PAUSE_FOR_PEAK = 200,
};

enum {
    LEISURELY_SAMPLE_MILLISECONDS = 50, /* while every limit is far off */
    LONGEST_SAMPLE_MILLISECONDS = 250,
    MOST_BYTES_A_MILLISECOND = 4 << 20, /* of fresh memory, for one processor */
    FIRST_PEAK_MILLISECONDS = 100,
    /* How much unused share can be saved up, and how much must be before a pause ends. */
    MOST_CREDIT_MILLISECONDS = 100,
    RESUME_CREDIT_MILLISECONDS = 40,
};

static struct {
    pid_t supervisor, command;
    bool saw_command;
    int io;
    int64_t processors;
    int64_t next_sample, next_peak;
    int64_t grace_ends; /* or 0 */

    int64_t credit; /* nanoseconds of CPU time, as of these two readings: */
    int64_t clock, cpu_time;
    bool in_debt;
} meter;

static int64_t work_done(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static int64_t pause_after(int64_t work_before, int factor)
{
    return (work_done() - work_before) * factor / MILLISECOND;
}

static void raise_to(atomic_llong *figure, int64_t value)
{
    if (value > *figure)
        *figure = value;
}

static const struct census *count(void)
{
    const struct census *census = census_take();

    meter.saw_command |= census_find(meter.command) != NULL;
    raise_to(&usage_tally()->processes, census->seen + !meter.saw_command);
    return census;
}

/* It is the supervisor that watches files grow, so the run may not go on while that is stopped. */
static bool is_unwatched(void)
{
    struct lineage lineage;

    return (usage_limit(LIMIT_DISK) || cgroup_leaves(LIMIT_MEMORY)) &&
           status_lineage(meter.supervisor, &lineage) == 0 && lineage.state == 'T';
}

static void settle_share(const struct census *census, int64_t now)
{
    int64_t rate = usage_limit(LIMIT_CPUS) * MILLISECOND / 1000;

    meter.credit += (now - meter.clock) * rate - (census->cpu_time - meter.cpu_time);
    meter.credit = MIN(meter.credit, MOST_CREDIT_MILLISECONDS * rate);
    meter.clock = now;
    meter.cpu_time = census->cpu_time;
    meter.in_debt = meter.credit < (meter.in_debt ? RESUME_CREDIT_MILLISECONDS * rate : 0);
}

static void pace(const struct census *census, bool unwatched)
{
    if (!meter.in_debt && !unwatched)
        throttle_release(census);
    else if (!throttle_hold(census))
        usage_hit(meter.in_debt ? LIMIT_CPUS : usage_limit(LIMIT_DISK) ? LIMIT_DISK : LIMIT_MEMORY);
}

/* Returns the least time in which the run could pass the limit. */
static int64_t check_memory(const struct census *census)
{
    int64_t limit = usage_limit(LIMIT_MEMORY), room = limit - footprint_ceiling(census);

    if (room >= 0)
        return room / (meter.processors * MOST_BYTES_A_MILLISECOND);

    /* When a process ends halfway through a reading, the pages that it shared are counted twice. */
    int64_t used = footprint_exact(census);
    if (used > limit) {
        int64_t again = footprint_exact(census);

        used = MIN(used, again);
    }
    raise_to(&usage_tally()->peak_memory, used);
    if (used > limit)
        usage_hit(LIMIT_MEMORY);
    return 0;
}

/* Returns the least time in which the run could pass a limit that the cgroup only counts for. */
static int64_t check_cgroup(void)
{
    int64_t room = cgroup_holds(LIMIT_CPU)
                       ? usage_limit(LIMIT_CPU) * MILLISECOND - cgroup_cpu_time()
                       : INT64_MAX;

    if (room < 0)
        usage_hit(LIMIT_CPU);
    if (cgroup_holds(LIMIT_PROCESSES) && cgroup_was_hit(LIMIT_PROCESSES))
        usage_hit(LIMIT_PROCESSES);
    if (cgroup_holds(LIMIT_MEMORY) && cgroup_was_hit(LIMIT_MEMORY))
        usage_hit(LIMIT_MEMORY);
    return room / (meter.processors * MILLISECOND);
}

static void check_cpu_time(int64_t used)
{
    if (cgroup_leaves(LIMIT_CPU) && used > usage_limit(LIMIT_CPU) * MILLISECOND)
        usage_hit(LIMIT_CPU);
}

static void sample(int64_t now)
{
    static bool was_unwatched;
    bool unwatched = is_unwatched();
    bool urgent =
        unwatched || was_unwatched || cgroup_leaves(LIMIT_CPU) || cgroup_leaves(LIMIT_CPUS);
    int64_t before = work_done(), leisure = urgent ? 0 : LEISURELY_SAMPLE_MILLISECONDS;
    int64_t margin = check_cgroup();

    leisure = MIN(leisure, margin);
    if (urgent || cgroup_leaves(LIMIT_MEMORY)) {
        const struct census *census = count();

        check_cpu_time(census->cpu_time);
        if (cgroup_leaves(LIMIT_CPUS))
            settle_share(census, now);
        pace(census, unwatched);
        margin = cgroup_leaves(LIMIT_MEMORY) ? check_memory(census) : INT64_MAX;
        leisure = MIN(leisure, margin);
    }
    was_unwatched = unwatched;

    int64_t pause = pause_after(before, PAUSE_FOR_LIMITS);
    pause = MAX(pause, leisure);
    meter.next_sample = now + MAX(SAMPLE_MILLISECONDS, MIN(pause, LONGEST_SAMPLE_MILLISECONDS));
}

static void sample_peak(int64_t now)
{
    atomic_llong *peak = &usage_tally()->peak_memory;
    int64_t before = work_done();
    const struct census *census = count();

    if (footprint_ceiling(census) > *peak)
        raise_to(peak, footprint_exact(census));

    int64_t pause = pause_after(before, PAUSE_FOR_PEAK);
    meter.next_peak = now + MAX(LONGEST_SAMPLE_MILLISECONDS, pause);
}

/* What is stopped, for whatever reason, must run to hear it. */
static void call_time(int64_t now)
{
    usage_hit(LIMIT_TIME);
    meter.grace_ends = now + GRACE_MILLISECONDS;
    meter.credit = 0;
    meter.in_debt = false;
    kill(meter.supervisor, SIGCONT);

    const struct census *census = count();
    throttle_release(census);
    census_signal(census, SIGTERM);
    census_signal(census, SIGCONT);
}

int meter_start(pid_t supervisor)
{
    bool samples = usage_limit(LIMIT_CPU) || usage_limit(LIMIT_MEMORY) || usage_limit(LIMIT_DISK) ||
                   cgroup_leaves(LIMIT_CPUS) || cgroup_holds(LIMIT_PROCESSES);

    if (cgroup_leaves(LIMIT_MEMORY))
        shmem_start();
    meter.supervisor = supervisor;
    meter.processors = samples ? get_nprocs() : 1;
    meter.clock = clock_milliseconds();
    meter.next_sample = samples ? meter.clock + SAMPLE_MILLISECONDS : INT64_MAX;
    meter.next_peak = meter.clock + FIRST_PEAK_MILLISECONDS;
    /* What a process wrote is added to the figures of the one that reaps it. */
    meter.io = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    return meter.io;
}

void meter_note_command(pid_t command)
{
    meter.command = command;
}

int meter_tend(void)
{
    int64_t now = clock_milliseconds();

    if (!meter.grace_ends && now >= usage_deadline())
        call_time(now);
    if (now >= meter.next_sample)
        sample(now);
    if (now >= meter.next_peak)
        sample_peak(now);

    int64_t end = meter.grace_ends ? meter.grace_ends : usage_deadline();
    int64_t left = MIN(end, MIN(meter.next_sample, meter.next_peak)) - clock_milliseconds();
    return (int)MAX(left, 0);
}

bool meter_is_in_grace(void)
{
    return meter.grace_ends && !meter_is_spent();
}

bool meter_is_spent(void)
{
    return usage_is_halted() || (meter.grace_ends && clock_milliseconds() >= meter.grace_ends);
}

void meter_kill_run(void)
{
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        census_signal(count(), SIGKILL);
}

void meter_tally(const struct rusage *usage)
{
    struct tally *tally = usage_tally();
    AUTO_BUFFER struct buffer io = {0};

    raise_to(&tally->peak_memory, usage->ru_maxrss * 1024);
    if (cgroup_holds(LIMIT_MEMORY))
        raise_to(&tally->peak_memory, cgroup_peak_memory());
    lseek(meter.io, 0, SEEK_SET);
    file_read_all(meter.io, &io);
    tally->written = (int64_t)status_number(&io, "\nwchar:", 10);
    raise_to(&tally->written, usage->ru_oublock * S_BLKSIZE);
}

void meter_finish(const struct rusage *usage, int status)
{
    check_cgroup();
    check_cpu_time(census_reaped_time());
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ)
        usage_hit(LIMIT_FILE_SIZE);
    meter_tally(usage);
}
