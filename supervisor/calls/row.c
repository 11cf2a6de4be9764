/* Finds the row of the table that a trapped call belongs to. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/array.h"
#include "base/kernel.h"
#include "supervisor/calls/handlers.h"
#include "supervisor/calls/ioctls.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/usage.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/label.h"
#include "supervisor/tracee/registers.h"

static const struct row unknown = {
    .handle = handle_unknown,
    .op = "syscall",
    .error = ENOSYS,
    .reason = "sysgate does not know this call, so it cannot judge it",
};

/* For a call that the table lets through, and that was trapped only because a rule denies it. */
static const struct row unlisted = {.handle = handle_unlisted};

/* Where to start looking, for each number. */
static uint16_t first_row[NR_LAST_KNOWN + 1];

static void index_table(void)
{
    for (size_t i = syscall_table_length; i-- > 0;)
        if (syscall_table[i].number >= 0)
            first_row[syscall_table[i].number] = (uint16_t)i;
}

unsigned row_needs(const struct views *views)
{
    const bool needed[] = {
        [NEED_VIEWS] = views_exist(views),
        [NEED_FORK_COUNT] = cgroup_leaves(LIMIT_PROCESSES),
        [NEED_DISK_LIMIT] = usage_limit(LIMIT_DISK),
        [NEED_ALWAYS] = true,
        [NEED_NO_LANDLOCK] = !features.landlock,
        [NEED_NO_SIGNAL_SCOPE] = !features.signal_scope || labels_are_in_use(),
        [NEED_LABELS] = labels_are_in_use(),
        [NEED_PRIVILEGE] = features.privileged,
        [NEED_CHANNEL] = !features.getfd,
    };
    unsigned met = 0;

    for (size_t i = 0; i < COUNT_OF(needed); i++)
        met |= (unsigned)needed[i] << i;
    return met;
}

static bool passes(const struct test *test, const struct seccomp_data *call)
{
    uint64_t argument = call->args[test->argument];

    switch (test->type) {
    case TEST_MASKED:
        return (argument & test->mask) == test->value;
    case TEST_NOT:
        return argument != test->value;
    case TEST_ANY_BIT:
        return argument & test->mask;
    case TEST_UNLISTED_IOCTL:
        return !ioctl_is_harmless((uint32_t)argument);
    default:
        return true; /* no other test tells two rows with different handlers apart */
    }
}

const struct row *row_for(const struct seccomp_data *call, unsigned needs,
                          const struct deniable *deniable)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (call->arch != NATIVE_ARCHITECTURE || call->nr < 0 || call->nr > NR_LAST_KNOWN)
        return &unknown;
    pthread_once(&once, index_table);
    for (size_t i = first_row[call->nr]; i < syscall_table_length; i++) {
        const struct row *row = &syscall_table[i];

        if (row->number == call->nr && row->handle && row_is_among(row, needs) &&
            passes(&row->when[0], call) && passes(&row->when[1], call))
            return row;
    }
    return syscall_rules_deny(deniable, call->nr) ? &unlisted : &unknown;
}

const char *row_refusal(int number)
{
    for (const struct row *row = syscall_table; row < syscall_table + syscall_table_length; row++)
        if (row->number == number && row->error && row->need == NEED_ALWAYS &&
            row->when[0].type == TEST_NONE)
            return row->reason;
    return NULL;
}

/* With arguments that are all invalid, the call does nothing but say whether it exists. */
bool row_is_in_kernel(const struct row *row)
{
    return row->number < NR_fchmodat2 || row->error ||
           syscall(row->number, -1L, -1L, -1L, -1L, -1L, -1L) >= 0 || errno != ENOSYS;
}
