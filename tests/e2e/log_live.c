/* The log of a real run: following it, placing it, and keeping secrets out of it. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

SUITE(log_live);

Test(log_live, follow_prints_records_as_they_come_and_ends_with_the_run)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c ': > first; read line; : > second'");
    wait_for_file("first");
    struct process *follower = start(.line = "exec sysgate log --follow");
    wait_for_output(follower, "./first");

    expect_contains(sysgate("runs")->out, "running");
    expect_json(sysgate("verify", "--json")->out, "status=unfinished", "running=true");
    type_text(run, "go\n");

    expect_status(finish(run), 0);
    expect_status(finish(follower), 0);
    expect_contains(follower->out, "./second");
    expect_status(sysgate("verify"), 0);
}

Test(log_live, a_killed_supervisor_leaves_a_log_that_reads)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c ': > first; echo ready; read line'");
    wait_for_output(run, "ready");
    kill(run->pid, SIGKILL);
    finish(run);

    expect_contains(sysgate("log", "--follow")->out, "./first");
    expect_contains(sysgate("runs")->out, "crashed");
    expect_status(sysgate("verify"), 2);
}

/* NULs end the text early. */
static bool holds_only_lines(void)
{
    size_t length = strlen(read_file(log_path()));
    struct stat status;

    return stat(log_path(), &status) == 0 && (size_t)status.st_size == length;
}

Test(log_live, a_burst_of_calls_reaches_a_follower_whole_and_leaves_no_padding)
{
    write_file("file", "");
    struct process *run = start(.line = "exec sysgate run -- sh -c ': > first; read line; "
                                        "opens 5000 file; echo calm; read line; opens 5000 file'");
    wait_for_file("first");
    struct process *follower = start(.line = "exec sysgate log --follow --json > followed");
    type_text(run, "go\n");
    wait_for_output(run, "calm");
    expect_true(holds_only_lines());
    type_text(run, "go\n");

    expect_status(finish(run), 0);
    expect_status(finish(follower), 0);
    prepare("cmp followed %s", log_path());
    expect_number(count_records("op=open", "path=./file"), 10000);
    expect_status(sysgate("verify"), 0);
}

static void kill_in_a_burst(void)
{
    struct process *run = start(.line = "exec sysgate run -- hold_load count 100000");

    wait_for_output(run, "\n2000\n");
    kill(run->pid, SIGKILL);
    finish(run);
    expect_record("op=open", formatted("path=./made-%zu", count_occurrences(run->out, "\n")));
}

Test(log_live, a_supervisor_killed_in_a_burst_loses_no_record)
{
    kill_in_a_burst();

    expect_true(holds_only_lines());
    expect_json(sysgate("runs", "--json")->out, "0.state=crashed",
                formatted("0.records=%zu", count_records("seq=*")));
    expect_status(sysgate("verify"), 2);
}

Test(log_live, a_script_may_use_one_log_path_again)
{
    expect_status(supervised("--log ../log", "exit 3"), 3);
    expect_status(supervised("--log ../log", "exit 4"), 4);

    expect_json(sysgate("runs", "--json")->out, "0.exit=3", "1.exit=4", "1.log=~/log");
}

Test(log_live, a_file_that_is_not_a_log_is_kept_and_nothing_runs)
{
    write_file("notes", "mine");

    expect_status(supervised("--log notes", ": > ran"), 125);
    expect_status(shell("sysgate run --log out -- touch ran > out"), 125);
    expect_text(read_file("notes"), "mine");
    expect_true(!exists("ran"));
}

Test(log_live, a_credential_reaches_no_record)
{
    setenv("SERVICE_TOKEN", SECRET, 1);

    expect_status(
        supervised("--allow env=SERVICE_TOKEN", "touch " SECRET "; ln -s $SERVICE_TOKEN link"), 0);
    expect_lacks(read_file(log_path()), SECRET);
    expect_contains(read_file(log_path()), "\"target\":\"[masked]\"");
}
