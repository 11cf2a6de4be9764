/* sysgate gc: what goes, what stays, and that nothing outside the state folder is touched. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "tests/e2e/harness.h"

SUITE(gc);
/* These take up gigabytes for a moment. */
SUITE(slow_gc);

#define STATE "~/.local/state/sysgate"

/* Returns the run's folder. */
static const char *add_run(const char *options, const char *age)
{
    prepare("sysgate run %s -- true", options);

    const char *runs = absolute(STATE "/runs");
    const char *folder = formatted("%s/%.10s", runs, shell("ls %s | tail -n 1", runs)->out);
    prepare("touch -d '%s ago' %s/audit.jsonl", age, folder);
    return folder;
}

Test(gc, runs_older_than_thirty_days_go_unless_it_is_a_dry_run)
{
    expect_text(sysgate("gc")->out, "nothing to remove; 0 runs kept (0K)\n");

    const char *old = add_run("", "31 days"), *recent = add_run("", "29 days");
    expect_contains(sysgate("gc", "--older-than", "7d", "--dry-run")->out, "; 0 runs kept");
    expect_contains(sysgate("gc", "--older-than", "none")->out, "nothing to remove");
    expect_json(sysgate("gc", "-n", "--json")->out, "dry_run=true", "removed.0.reason=age",
                formatted("removed.0.path=%s", old), "!removed.1", "kept=1");
    expect_true(exists(old));

    expect_contains(sysgate("gc")->out, formatted("removed run %s (", strrchr(old, '/') + 1));
    expect_true(!exists(old) && exists(recent));
}

Test(gc, the_oldest_go_until_the_rest_fit_and_a_linked_file_counts_once)
{
    const char *runs[3];

    for (size_t i = 0; i < 3; i++) {
        runs[i] = add_run("", "1 hour");
        prepare("cd %s && mkdir undo && head -c 1000000 /dev/urandom > undo/a && ln undo/a undo/b",
                runs[i]);
    }
    expect_json(sysgate("gc", "--max-size", "1.5M", "--json")->out, "removed.0.reason=size",
                "kept=2");
    expect_true(!exists(runs[0]) && exists(runs[1]) && exists(runs[2]));
}

Test(gc, a_large_run_takes_no_other_with_it_and_stays_while_it_is_the_latest)
{
    const char *small = add_run("", "1 hour"), *large = add_run("", "1 hour");

    prepare("head -c 3000000 /dev/urandom > %s/saved", large);
    expect_json(sysgate("gc", "--max-size", "2M", "--json")->out, "kept=2");

    struct process *live = start(.line = "exec sysgate run -- sh -c 'echo up; cat'");
    wait_for_output(live, "up");
    prepare("cp %s/saved $(ls -d " STATE "/runs/* | tail -n 1)", large);
    expect_json(sysgate("gc", "--max-size", "2M", "--json")->out, "kept=3");

    finish(live);
    expect_json(sysgate("gc", "--max-size", "2M", "--json")->out, "kept=2");
    expect_true(exists(small) && !exists(large));
}

static void make_deep_tree(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_PATH);

    for (int depth = 0; depth < 400; depth++) {
        const char *name = formatted("%0200d", depth);
        AUTO_CLOSE int above = take_descriptor(&fd);

        expect_number(mkdirat(above, name, 0700), 0);
        fd = openat(above, name, O_PATH);
    }
}

Test(gc, a_whole_folder_goes_and_nothing_that_it_links_to)
{
    const char *run = add_run("--log kept.jsonl", "40 days");

    make_deep_tree(run);
    prepare(
        "cd %s && mkdir -p undo/shut/in undo/blind && chmod 400 ~/outside/file &&"
        "ln ~/outside/file undo/shut/in/hard && ln -s ~/outside undo/soft && mkfifo undo/blind/p &&"
        "call socket AF_UNIX SOCK_STREAM 0 , bind %%1 address:unix:sysgate-control.sock &&"
        "chmod 500 undo/shut/in && chmod 0 undo/shut && chmod 400 undo/blind &&"
        "ln -s ~/outside ../0000000000 && ln -s ~/outside ../../scratch.abcdef",
        run);

    expect_status(shell("ulimit -n 20; sysgate gc --max-size 0"), 0);
    expect_true(!exists(run));
    expect_status(sysgate("verify", "./kept.jsonl"), 0);
    expect_text(shell("stat -c %%a ~/outside/file")->out, "400\n");
    expect_text(read_file("~/outside/file"), SECRET);
}

Test(gc, a_live_run_is_spared_even_if_its_log_was_moved)
{
    struct process *live =
        start(.line = "exec sysgate run --log live.jsonl -- sh -c 'echo up; cat'");

    wait_for_output(live, "up");
    prepare("mv live.jsonl moved.jsonl");
    expect_json(sysgate("gc", "--older-than", "0", "--max-size", "0", "--json")->out, "live=1",
                "!removed.0");
    expect_status(finish(live), 0);
    expect_json(sysgate("gc", "--max-size", "0", "--json")->out, "kept=0", "removed.0.id=*");
}

Test(gc, a_scratch_folder_goes_once_its_run_has_crashed)
{
    keep_ptrace();
    struct process *run =
        start(.line = "exec sysgate run --rewrite 'path=~/outside/ -> :scratch' -- "
                      "sh -c 'echo > ~/outside/made; echo up; cat'");

    wait_for_output(run, "up");
    expect_json(sysgate("gc", "--json")->out, "!removed.0");
    kill(run->pid, SIGKILL);
    finish(run);
    prepare("flock " STATE "/scratch.* true");
    expect_json(sysgate("gc", "--json")->out, "removed.0.reason=leftover", "kept=1");
    expect_lacks(shell("ls " STATE)->out, "scratch");
}

Test(gc, a_limit_that_cannot_be_read_removes_nothing)
{
    const char *run = add_run("", "40 days");

    for (const char *const *option = WORDS("--max-size 5", "--max-size=-1G", "--max-size 1.2.3M",
                                           "--max-size G", "--older-than 7", "--older-than=");
         *option; option++) {
        struct process *gc = shell("sysgate gc %s", *option);

        expect_status(gc, 125);
        expect_contains(gc->err, "give a number and its unit");
    }
    expect_true(exists(run));
}

/* The space is allocated and never written, which takes no time. */
static void make_large(const char *run, const char *size)
{
    prepare("fallocate -l %s %s/saved", size, run);
}

Test(slow_gc, the_last_days_runs_are_spared_unless_a_size_is_given)
{
    const char *old = add_run("", "25 hours"), *recent = add_run("", "23 hours");

    add_run("", "1 hour");
    make_large(old, "1100M");
    prepare("ln %s/saved %s", old, recent);
    expect_json(sysgate("gc", "--json")->out, "removed.0.reason=size", "kept=2");
    expect_true(!exists(old) && exists(recent));
    expect_json(sysgate("gc", "--json", "--max-size", "1G")->out, "kept=1");
}

Test(gc, it_says_when_a_run_has_the_only_copy_of_something)
{
    prepare("echo a | tee gone back changed; : >empty");
    supervised("", "rm gone back empty; echo b >changed");
    prepare("sysgate undo --yes back");
    const char *run = add_run("", "1 hour");

    write_file(formatted("%s/held/1", run), "draft");
    const char *told = sysgate("gc", "--older-than", "0", "--dry-run")->out;
    expect_contains(told, formatted("holds the only copy of %s, which", absolute("gone")));
    expect_contains(told, "holds the only copy of its held changes");
    expect_number(count_occurrences(told, "only copy"), 2);
    expect_json(sysgate("gc", "--older-than", "0", "--json")->out, "removed.0.only_copies=./gone",
                "removed.0.only_copy_count=1", "removed.1.only_copy_count=0",
                "removed.2.held=true");
}

Test(slow_gc, a_run_says_once_a_day_that_the_state_folder_has_passed_5g)
{
    const char *run = add_run("", "1 hour");

    /* What other programs free meanwhile must not hide the growth from this test. */
    make_large(run, "5200M");
    prepare("awk '{ print $1, $2 - 2e10, $3 }' OFMT=%%.0f " STATE
            "/size >~/size; cp ~/size " STATE);
    expect_text(sysgate("run", "-q", "true")->err, "");
    expect_contains(sysgate("run", "true")->err, "the state folder has grown to 5.1G");
    expect_text(sysgate("run", "true")->err, "");

    prepare("awk '{ print $1, $2, $3 - 86400 }' OFMT=%%.0f " STATE
            "/size >~/size; cp ~/size " STATE);
    expect_contains(sysgate("run", "true")->err, "sysgate gc");
    expect_true(exists(formatted("%s/saved", run)));
}
