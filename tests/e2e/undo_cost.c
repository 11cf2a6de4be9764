/* What saving costs follows what the run does, not how large or deep its files are. */
#include <signal.h>

#include "tests/e2e/undo.h"

UNDO_SUITE(undo_cost);

#define STORES "~/.local/state/sysgate/runs/*/undo"

static long number_from(const char *line)
{
    struct process *process = shell("%s", line);

    expect_status(process, 0);
    return strtol(process->out, NULL, 10);
}

/* Reading 4T of zeros would take hours. */
Test(undo_cost, holes_are_neither_read_nor_copied)
{
    prepare(
        "echo start >s; truncate -s 2T s; echo middle >>s; truncate -s 4T s; cp s t; ln t twin; "
        "cp s opened");

    expect_status(supervised("", ": <>opened; for f in s t; do "
                                 "echo x | dd of=$f bs=1M seek=3000000 conv=notrunc; done"),
                  0);
    expect_json(sysgate("diff", "--json")->out, "changes.0.path=./s", "changes.1.path=./t",
                "!changes.2");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(
        shell("for f in s twin; do head -1 $f; dd if=$f bs=1M skip=2097152 count=1 | head -1; "
              "dd if=$f bs=1M skip=3000000 count=1 | tr -d '\\0'; done")
            ->out,
        "start\nmiddle\nstart\nmiddle\n");
    expect_true(number_from("du -ck . " STORES " | tail -1") < 500);
}

Test(undo_cost, the_copy_of_a_file_that_ended_unchanged_is_dropped)
{
    prepare("python3 -c 'import sqlite3; sqlite3.connect(\"db\").executescript("
            "\"create table t(x); insert into t values(zeroblob(3000000))\")'; cp db rewritten");
    const char *before = tree();

    for (int run = 0; run < 3; run++)
        expect_status(supervised("", "python3 -c 'import sqlite3; "
                                     "sqlite3.connect(\"db\").execute(\"select 1 from t\")'"),
                      0);
    supervised("", "cat db >rewritten; chmod 600 rewritten; mv rewritten moved");
    expect_true(number_from("du -ck " STORES " | tail -1") < 200);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(tree(), before);
}

Test(undo_cost, writers_that_meet_at_a_long_copy_all_wait_for_the_one)
{
    prepare("seq 2000000 >big");
    const char *before = tree();

    expect_status(supervised("", "for i in 1 2 3 4; do echo $i >big & done; wait"), 0);
    expect_number(number_from("find " STORES " -size +1M | wc -l"), 1);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(tree(), before);
}

/* strace slows the call, so that a small file takes as long as a huge one: over a minute. */
static struct process *start_slowed(const char *call, int milliseconds, const char *options)
{
    wrap_sysgate("");
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    prepare("head -c 40000000 /dev/zero >big");
    return start(.line = formatted("exec strace -D -o /dev/null -e trace=%1$s "
                                   "-e inject=%1$s:delay_enter=%2$dms "
                                   "sysgate run %3$s -- sh -c ': <>big; echo x >f'",
                                   call, milliseconds, options));
}

Test(undo_cost, the_end_of_a_run_shows_progress_and_heeds_a_signal)
{
    struct process *run = start_slowed("pread64", 110, "");

    wait_for_output(run, "looking at what the run changed: ");
    kill(run->pid, SIGTERM);
    expect_status(finish(run), 0);
    expect_json(sysgate("diff", "--json", "f")->out, "certain=true", "changes.0.path=./f");
    expect_status(sysgate("undo", "--yes", "f"), 0);
}

Test(undo_cost, and_it_heeds_the_time_limit)
{
    finish(start_slowed("pread64", 110, "--limit time=1s"));

    expect_record("op=end");
}

#define DESCEND               \
    "python3 -c 'import os\n" \
    "for _ in range(%d): os.mkdir(\"n\" * 100); os.chdir(\"n\" * 100)\n"

/*
 * The kernel names nothing past PATH_MAX, which is 40 of these folders. A folder is listed to find
 * the name of the one beneath it, and that must not be done for every level at every call.
 */
Test(undo_cost, a_deep_tree_takes_calls_in_proportion)
{
    enum {
        DEPTH = 200
    };

    wrap_sysgate("");
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    write_file("line", formatted(DESCEND "'; rm -r n*", DEPTH));
    prepare("strace -f -b execve -o ~/calls -e trace=getdents64,openat2 sysgate run -q -- sh line");
    expect_text(shell("ls")->out, "line\n");
    expect_true(number_from("grep -c 'getdents64(' ~/calls") < 4L * DEPTH);
    expect_true(number_from("grep -c 'openat2(' ~/calls") < 80L * DEPTH);
}

Test(undo_cost, a_folder_past_the_longest_path_is_named_anew_when_one_above_it_moves)
{
    struct process *run =
        supervised("",
                   DESCEND "open(\"f\", \"w\")\n"
                           "os.rename(os.environ[\"WORKSPACE\"] + \"/\" + \"n\" * 100, "
                           "os.environ[\"WORKSPACE\"] + \"/moved\")\n"
                           "open(\"g\", \"w\")'",
                   60);

    expect_status(run, 0);
    expect_record("op=open", "path=./nnn*/f");
    expect_record("op=open", "path=./moved/*/g");
}
