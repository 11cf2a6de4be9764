/* The limits time, cpu and cpus. */
#include <signal.h>

#include "tests/e2e/ask_terminal.h"
#include "tests/e2e/limits.h"

LIMITS_SUITE(limits_time);

Test(limits_time, a_loop_that_ignores_term_is_killed)
{
    WITH_AND_WITHOUT_CGROUP
    {
        struct process *run = finish(
            start(.line =
                      "trap '' TERM; sysgate run -q --result ~/result --limit time=300ms "
                      "--limit cpus=0.05 -- sh -c 'setsid greedy spin 20000 & greedy spin 20000'"));

        expect_hit(run, "time", 124);
        expect_record("op=end", "signal=9");
    }
}

Test(limits_time, term_reaches_the_whole_tree_which_may_tidy_up)
{
    write_script("tidy", "#!/bin/sh\ntrap 'echo > $1; exit' TERM; $2; sleep 30 & wait\n");
    struct process *run =
        limited("time=2s", "setsid ./tidy daemon & ./tidy stopped 'eval kill -STOP $$' & wait");

    expect_hit(run, "time", 124);
    expect_true(exists("daemon") && exists("stopped"));
}

Test(limits_time, it_holds_while_the_supervisor_is_stopped_with_the_command)
{
    wrap_sysgate(""); /* or the wrapper would be stopped too */
    struct process *run = finish(
        start(.line = "exec sysgate run --limit time=1s -- sh -c 'sleep 100 & kill -STOP $$; wait'",
              .terminal = true));

    expect_status(run, 124);
    expect_number(count_survivors(), 0);
}

Test(limits_time, it_holds_under_observe_and_none_lifts_it)
{
    write_file("base.ini", "[limits]\ntime = 1ms\n");

    struct process *run = sysgate("observe", "-r", "base.ini", "--", "sleep", "30");
    expect_status(run, 124);
    expect_contains(run->err, "base.ini:2");
    expect_status(supervised("-r base.ini --limit time=none", "sleep 0.1"), 0);
}

Test(limits_time, a_limit_that_passes_before_the_command_is_confined_is_a_hit)
{
    static const char *const names[] = {"time", "cpu"};

    WITH_AND_WITHOUT_CGROUP
    {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            /* The search of so long a PATH holds up the start. */
            const char *line = formatted("PATH=$(printf '/x:%%.0s' $(seq 30000))$PATH; sysgate run "
                                         "-q --result ~/result --limit %s=1ms -- sleep 30",
                                         names[i]);

            expect_hit(finish(start(.line = line)), names[i], 124);
        }
    }
}

Test(limits_time, cpu_time_adds_up_over_children_that_have_ended)
{
    static const char *const ways[] = {"spin 5000", "spin-in-turn 3 1000", "spin-unwaited 100 50"};

    WITH_AND_WITHOUT_CGROUP
    {
        for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
            struct process *run = limited("cpu=150ms", "greedy %s", ways[i]);

            expect_hit(run, "cpu", 124);
            expect_lacks(run->out, "survived");
        }
        expect_no_hit(limited("cpu=150ms", "greedy spin 20; sleep 0.3"));
    }
}

Test(limits_time, a_share_makes_the_run_wait)
{
    WITH_AND_WITHOUT_CGROUP
    {
        expect_no_hit(limited("cpus=0.1", "greedy spin 150"));
        expect_true(usage_of("wall_ms") > 600); /* a busy machine only makes it longer */
    }
}

Test(limits_time, pauses_do_not_show_in_job_control)
{
    setenv("SYSGATE_CGROUP", "none", true);
    struct process *terminal = open_shell("sysgate run -q --limit cpus=0.2 --");

    expect_lacks(exchange(terminal, "greedy spin 200 | cat; echo status $?\n", "status 0"), "Stop");
    expect_clean_exit(terminal);
}

Test(limits_time, control_z_stops_a_run_that_is_being_paced)
{
    setenv("SYSGATE_CGROUP", "none", true);
    struct process *terminal = open_shell("");

    exchange(terminal,
             "sysgate run -q --limit cpus=0.1 -- sh -c 'greedy spin 50; exec greedy spin 20000'\n",
             "survived");
    exchange(terminal, CONTROL_Z, PROMPT);
    exchange(terminal, "jobs\n", "Stopped");
    exchange(terminal, "bg; kill %1; wait $!; echo status $?\n", "status 143");
    expect_clean_exit(terminal);
}

Test(limits_time, what_was_stopped_on_purpose_stays_stopped)
{
    setenv("SYSGATE_CGROUP", "none", true);
    expect_contains(limited("cpus=0.2", "greedy spin 20000 & greedy spin 40; kill -STOP $!;"
                                        "greedy spin 100; cat /proc/$!/stat")
                        ->out,
                    "(greedy) T");
}

LIMITS_SUITE(slow_limits_time);

Test(slow_limits_time, a_run_that_keeps_waking_itself_is_killed)
{
    setenv("SYSGATE_CGROUP", "none", true);
    expect_hit(limited("cpus=0.05", "greedy spin-awake 20000"), "cpus", 137);
}

Test(slow_limits_time, pauses_lose_no_process_among_many_execs)
{
    setenv("SYSGATE_CGROUP", "none", true);
    expect_no_hit(limited("cpus=0.3 --limit processes=16", "seq 1500 | xargs -P4 -n1 true"));
}
