/* Descriptors that go by the courier, which these tests turn on whatever the machine's load. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/e2e/harness.h"

static void set_up(void)
{
    harness_set_up();
    setenv("SYSGATE_COURIER", "always", 1);
    write_file("file", "text");
}

TestSuite(courier, .init = set_up, .fini = harness_tear_down);

static struct process *start_probe(const char *way)
{
    struct process *run = start(.line = formatted("exec sysgate run -- scheduling %s", way));

    wait_for_output(run, "opening\n");
    return run;
}

/* The policy is the 41st field. */
static size_t count_idle_threads(pid_t pid)
{
    return count_occurrences(shell("cut -d ' ' -f 41 /proc/%d/task/*/stat", pid)->out,
                             formatted("%d\n", SCHED_IDLE));
}

Test(courier, one_thread_of_the_supervisor_has_the_idle_policy)
{
    for (int used = 0; used < 2; used++) {
        setenv("SYSGATE_COURIER", used ? "always" : "never", 1);
        struct process *run = start_probe("told");

        expect_number(count_idle_threads(run->pid), used && has_protection("killable"));
        expect_status(finish(run), 0);
    }
}

Test(courier, threads_see_only_the_states_that_they_set)
{
    struct process *run = supervised("", "scheduling threads 1000");

    expect_status(run, 0);
    expect_text(run->out, "unchanged\n");
    expect_number(count_records("op=open", "path=./file"), 1000);
}

Test(courier, children_inherit_nothing_changed)
{
    struct process *run =
        supervised("", "scheduling forks 50 && nice chrt -b 0 scheduling forks 5");

    expect_status(run, 0);
    expect_text(run->out, "unchanged\nunchanged\n");
}

Test(courier, a_caller_that_has_changed_user_is_served_alike)
{
    const char *other = getuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";

    keep_capabilities();
    prepare("chmod a+x ~ ~/.. . && chmod a+r file && cp \"$(command -v scheduling)\" .");
    struct process *run = supervised("", "%s ./scheduling threads 200", other);

    expect_status(run, 0);
    expect_text(run->out, "unchanged\n");
}

Test(courier, processors_that_are_set_from_outside_stay_set)
{
    struct process *run = start_probe("told");
    int processor = sched_getcpu();

    prepare("taskset -a -c -p %d %d && taskset -c -p %d %ld", processor, run->pid, processor,
            strtol(run->out, NULL, 10));
    expect_status(finish(run), 0);
    expect_contains(run->out, "\n1 processors\n");
}

Test(courier, a_stopped_supervisor_leaves_its_caller_as_it_was)
{
    struct process *run = start_probe("watched");

    kill(run->pid, SIGSTOP);
    wait_for_output(run, "held\n");
    kill(run->pid, SIGCONT);
    expect_status(finish(run), 0);
    expect_contains(run->out, "unchanged\n");
}

Test(courier, a_killed_supervisor_leaves_nothing_changed_and_nothing_running)
{
    struct process *run = start_probe("watched");

    kill(run->pid, SIGKILL);
    expect_number(finish(run)->signal, SIGKILL);
    expect_lacks(run->err, "changed");
    wait_for_no_survivors();
}

Test(courier, calls_are_answered_while_its_only_processor_is_busy)
{
    struct process *run =
        shell("taskset -c %d sysgate run -- sh -c 'while :; do :; done & opens 20 file; kill $!'",
              sched_getcpu());

    expect_status(run, 0);
    expect_number(count_records("op=open", "path=./file"), 20);
}

Test(courier, the_supervisor_keeps_no_copy_of_what_it_has_handed_over)
{
    struct process *run = supervised(
        "",
        "for i in $(seq 20); do cp /bin/true new$i && ./new$i && flock -n file true || exit; done");

    expect_status(run, 0);
}

Test(courier, a_full_table_is_the_callers_error)
{
    struct process *run = supervised("", "ulimit -n 3; exec opens-static 1 file");

    expect_status(run, 1);
    expect_contains(run->err, "Too many open files");
}
