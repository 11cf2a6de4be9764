/* When sysgate is killed, or cannot write its log, the run stops and nothing goes unrecorded. */
#include <signal.h>

#include "tests/e2e/hold_way.h"

SUITE(fault_crash);

enum victim {
    SUPERVISOR,
    KEEPER,
};

/* It prints the keeper's pid once it has a child, a blocked child and a stubborn daemon. */
#define TREE                                                                        \
    "mkfifo up never; sleep 1000 & cat never & "                                    \
    "(setsid sh -c \"trap \\\"\\\" HUP INT TERM; echo > up; exec sleep 1000\" &); " \
    "read line < up; rm up; echo $PPID; "

static struct process *start_tree(const char *wrapper, const char *then, pid_t *keeper)
{
    prepare("find '%s' -mindepth 1 -delete", folders.workspace);
    struct process *run =
        start(.line = formatted("exec %s sysgate run -- sh -c '" TREE "%s'", wrapper, then));

    wait_for_output(run, "\n");
    *keeper = (pid_t)strtol(run->out, NULL, 10);
    expect_number(strtol(shell("ps -o ppid= -p %d", *keeper)->out, NULL, 10), run->pid);
    return run;
}

static void expect_tree_ends_with(enum victim victim, const char *then)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        pid_t keeper;
        struct process *run = start_tree(*wrapper, then, &keeper);

        kill(victim == KEEPER ? keeper : run->pid, SIGKILL);

        expect_true(finish(run)->status != 0);
        wait_for_no_survivors();
    }
}

Test(fault_crash, killing_the_supervisor_ends_the_tree)
{
    expect_tree_ends_with(SUPERVISOR, "wait");
}

Test(fault_crash, killing_the_keeper_ends_the_tree)
{
    expect_tree_ends_with(KEEPER, "wait");
}

Test(fault_crash, killing_the_supervisor_ends_a_tree_that_is_forking)
{
    expect_tree_ends_with(SUPERVISOR, "for i in $(seq 300); do (sleep 1000 &); done; wait");
}

Test(fault_crash, killing_the_keeper_ends_a_tree_that_is_forking)
{
    expect_tree_ends_with(KEEPER, "for i in $(seq 300); do (sleep 1000 &); done; wait");
}

/*
 * Returns what `call` gives in a command that has outlived both of sysgate's processes. It leaves
 * the supervisor's group, which the keeper's death would otherwise orphan, and so continue.
 */
static const char *survive(const char *wrapper, const char *call)
{
    pid_t keeper;
    struct process *run =
        start_tree(wrapper,
                   formatted("mkfifo go; exec setsid call-static write 2 waiting 7 , "
                             "read 7 buffer 1 , %s 7<> go > result",
                             call),
                   &keeper);

    wait_for_output(run, "waiting");
    kill(run->pid, SIGSTOP);
    prepare("until ps -o state= -p %d | grep -q T; do sleep 0.01; done", run->pid);
    kill(keeper, SIGKILL);
    kill(run->pid, SIGKILL);
    finish(run);
    return shell("echo > go; until test $(wc -l < result) = 3; do sleep 0.01; done; tail -1 result")
        ->out;
}

Test(fault_crash, when_both_are_killed_a_survivor_can_make_no_trapped_call)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++)
        expect_text(survive(*wrapper, "openat AT_FDCWD $OUTSIDE/file O_RDONLY"), "ENOSYS\n");
}

/* The call asks for a listener with no filter, so EFAULT shows that it got to the kernel. */
Test(fault_crash, when_both_are_killed_a_survivor_cannot_take_their_place)
{
    const char *listen = "seccomp 1 8 0";

    expect_text(shell("call %s", listen)->out, "EFAULT\n");
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        const char *result = survive(*wrapper, listen);

        expect_true(strstr(result, "EPERM\n") || strstr(result, "ENOSYS\n"));
    }
}

/* The probe prints the number of each call that has returned. */
static void expect_returned_calls_recorded(const char *out)
{
    size_t returned = count_occurrences(out, "\n");

    expect_true(returned > 0);
    expect_true(count_records("op=open", "exe=*/hold_load", "path=*/made-*") >= returned);
    expect_record("op=open", formatted("path=*/made-%zu", returned), "verdict=allow");
}

static void expect_log_survives(enum victim victim, int verification)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        pid_t keeper;
        struct process *run = start_tree(*wrapper, "hold_load count 100000", &keeper);

        wait_for_output(run, "\n300\n");
        kill(victim == KEEPER ? keeper : run->pid, SIGKILL);
        finish(run);
        wait_for_no_survivors();

        expect_returned_calls_recorded(strchr(run->out, '\n') + 1);
        expect_status(sysgate("verify"), verification);
    }
}

Test(fault_crash, killing_the_supervisor_loses_no_call_that_had_returned)
{
    expect_log_survives(SUPERVISOR, 2);
}

Test(fault_crash, killing_the_keeper_loses_no_call_and_the_log_is_closed)
{
    expect_log_survives(KEEPER, 0);
}

static void expect_stopped_by_the_log(const struct process *run, const char *cause)
{
    expect_status(run, 125);
    expect_contains(run->err, cause);
    expect_lacks(run->out, "\n100000\n");
    wait_for_no_survivors();
    expect_returned_calls_recorded(run->out);
    expect_status(sysgate("verify", log_path()), 2);
}

#define COUNTING "sh -c 'sleep 1000 & hold_load count 100000; sleep 1000'"

Test(fault_crash, a_log_that_may_not_grow_stops_the_run)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        expect_stopped_by_the_log(
            shell("ulimit -f 512; exec %s sysgate run -- " COUNTING, *wrapper), "File too large");
    }
}

Test(fault_crash, a_limit_on_file_size_does_not_kill_a_run_that_is_starting)
{
    prepare("mkdir $TMPDIR/claude-$(id -u)");
    expect_status(shell("ulimit -f 512; exec sysgate run -- true"), 0);
    expect_status(shell("ulimit -f 512; exec sysgate run -- sh -c 'exec head -c 1M /dev/zero >f'"),
                  128 + SIGXFSZ);
}

/* `run` starts sysgate with its log on a small disk, at `log`. It fills before sysgate looks at it.
 */
static void expect_stopped_by_a_full_disk(const char *wrapper, const char *run, const char *log)
{
    write_script("~/on-small-disk", formatted("#!/bin/sh\n"
                                              "mount -t tmpfs -o size=600k tmpfs ~/disk || exit\n"
                                              "head -c 460k /dev/zero >~/disk/other\n"
                                              "XDG_STATE_HOME=~/disk %s %s -- " COUNTING "\n"
                                              "status=$?; cp %s ~/saved.jsonl; exit $status\n",
                                              wrapper, run, log));

    expect_stopped_by_the_log(
        shell("unshare --mount %s ~/on-small-disk", geteuid() ? "--map-root-user" : ""),
        "No space left on device");
}

Test(fault_crash, a_full_disk_stops_the_run)
{
    prepare("mkdir ~/disk");
    use_log("~/saved.jsonl");
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        expect_stopped_by_a_full_disk(*wrapper, "sysgate run --no-undo --log ~/disk/log",
                                      "~/disk/log");
        expect_stopped_by_a_full_disk(*wrapper, "sysgate run --no-undo",
                                      "~/disk/sysgate/runs/*/audit.jsonl");
    }
}
