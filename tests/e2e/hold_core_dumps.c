/*
 * No dump gets a run's memory. kernel.core_pattern belongs to the whole machine, so these tests
 * show sysgate a stand-in for it, and look at what the kernel would go by.
 */
#include <unistd.h>

#include "tests/e2e/harness.h"

SUITE(hold_core_dumps);

#define LIMIT "grep core /proc/self/limits | tr -s ' ' | cut -d ' ' -f 5,6"
#define FILTER "cat /proc/self/coredump_filter"

/* `before` runs outside the run. */
static struct process *with_pattern(const char *pattern, const char *before, const char *line)
{
    write_file("~/pattern", pattern);
    write_file("inside", line);
    return shell("unshare --mount --map-root-user sh -c 'mount --bind ~/pattern "
                 "/proc/sys/kernel/core_pattern && %s && sysgate run -- sh inside'",
                 before);
}

Test(hold_core_dumps, the_limit_is_the_one_at_which_no_collector_is_started)
{
    expect_text(supervised("", LIMIT)->out, "1 1\n");
}

Test(hold_core_dumps, lowering_it_succeeds_and_changes_nothing)
{
    struct process *run =
        supervised("", "set -e; ulimit -c 0; call prlimit64 $$ 4 longs:0,0 buffer;"
                       "call prlimit64 0 0x100000004 longs:0,1 0;"
                       "call setrlimit 4 longs:0,0;" LIMIT);

    expect_text(run->out, "0\n0\n0\n1 1\n");
}

Test(hold_core_dumps, a_bad_limit_fails_as_it_does_natively)
{
    expect_text(supervised("",
                           "call setrlimit 4 longs:1,0; call setrlimit 4 longs:2,2;"
                           "call setrlimit 4 0; call prlimit64 %d 4 longs:0,0 0",
                           getpid())
                    ->out,
                "EINVAL\nEPERM\nEFAULT\nEPERM\n");
}

Test(hold_core_dumps, where_the_limit_is_enough_a_debugger_can_still_dump)
{
    expect_text(with_pattern("|/bin/collector", "true", FILTER)->out, shell(FILTER)->out);
}

#define REFILL "echo 0x33 > /proc/self/coredump_filter; echo 0x33 > /proc/$$/coredump_filter;"

Test(hold_core_dumps, a_socket_gets_no_memory)
{
    expect_text(with_pattern("@/run/collector", "true", REFILL FILTER)->out, "00000000\n");
    expect_record("path=/proc/*/coredump_filter", "verdict=deny");
    expect_text(with_pattern("@@/run/collector", "true", FILTER)->out, "00000000\n");
}

Test(hold_core_dumps, nor_does_a_pipe_when_the_limit_cannot_be_set)
{
    expect_text(with_pattern("|/bin/collector", "ulimit -c 0", REFILL FILTER ";" LIMIT)->out,
                "00000000\n0 0\n");
}
