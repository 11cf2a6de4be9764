/* The limits in force, which of them have been hit, and what the run has used. */
#include "supervisor/limits/usage.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    EXIT_KILLED = EXIT_SIGNAL_BASE + SIGKILL
};

static const struct {
    int exit_status;
    const char *consequence;
} effects[LIMIT_COUNT] = {
    [LIMIT_TIME] = {EXIT_TIME_LIMIT, "the run was stopped"},
    [LIMIT_CPU] = {EXIT_TIME_LIMIT, "the run was killed"},
    [LIMIT_CPUS] = {EXIT_KILLED, "the run would not pause, so it was killed"},
    [LIMIT_MEMORY] = {EXIT_KILLED, "the run was killed"},
    [LIMIT_PROCESSES] = {0, "a new process or thread was refused"},
    [LIMIT_OPEN_FILES] = {0, "a process could open no more"},
    [LIMIT_FILE_SIZE] = {0, "a file can grow no further"},
    [LIMIT_DISK] = {EXIT_KILLED, "the run was killed"},
    [LIMIT_OUTPUT] = {EXIT_KILLED, "the output was cut and the run killed"},
    [LIMIT_LOG] = {EXIT_KILLED, "the run was killed"},
};

static int64_t limits[LIMIT_COUNT], deadline;
static int bell = -1;

static struct shared {
    atomic_uint hits;
    atomic_int first, fatal; /* limits, or LIMIT_COUNT */
    atomic_bool halted;
    struct tally tally;
} * shared;

int usage_open(const struct ruleset *ruleset)
{
    struct shared *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED || (bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return negative_errno();
    shared = page;
    shared->first = shared->fatal = LIMIT_COUNT;
    memcpy(limits, ruleset->limits, sizeof limits);
    deadline = limits[LIMIT_TIME] ? clock_milliseconds() + limits[LIMIT_TIME] : INT64_MAX;
    return 0;
}

int64_t usage_limit(enum limit limit)
{
    return limits[limit];
}

int64_t usage_deadline(void)
{
    return deadline;
}

struct tally *usage_tally(void)
{
    return &shared->tally;
}

static void claim(atomic_int *place, enum limit limit)
{
    atomic_compare_exchange_strong(place, &(int){LIMIT_COUNT}, (int)limit);
}

void usage_hit(enum limit limit)
{
    if (!limits[limit] || shared->hits >> limit & 1)
        return;
    claim(&shared->first, limit);
    if (effects[limit].exit_status)
        claim(&shared->fatal, limit);
    if (effects[limit].exit_status && limit != LIMIT_TIME)
        shared->halted = true;
    shared->hits |= 1U << limit;
    eventfd_write(bell, 1);
}

int usage_bell(void)
{
    return bell;
}

unsigned usage_hits(void)
{
    return shared->hits;
}

enum limit usage_outcome(void)
{
    return (enum limit)(shared->fatal < LIMIT_COUNT ? shared->fatal : shared->first);
}

bool usage_is_halted(void)
{
    return shared->halted;
}

int limit_exit_status(enum limit limit)
{
    return limit < LIMIT_COUNT ? effects[limit].exit_status : 0;
}

const char *limit_consequence(enum limit limit)
{
    return effects[limit].consequence;
}
