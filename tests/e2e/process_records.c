/* What the log says of each process: its parent, its program and its end. */
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

SUITE(process_records);

#define CACHE "~/.local/state/sysgate/program-hashes.v1"

/* The term KEY=PID, for the process of the family that has the role. */
static const char *is(const char *key, const struct process *family, const char *role)
{
    const char *line = strstr(family->out, role);

    expect_true(line);
    return formatted("%s=%ld", key, strtol(line + strlen(role), NULL, 10));
}

static const char *hash_of(const char *key, const char *path)
{
    return formatted("%s=%.64s", key, shell("b2sum -l 256 %s", path)->out);
}

/* Each process is introduced once, in its first record, after its parent. */
static void expect_whole_tree(pid_t supervisor)
{
    json_t *records = find_records("pid"), *met = json_object();

    json_object_set(met, formatted("%d", supervisor), json_true());
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        const char *pid = json_member(record, "pid"), *ppid = json_member(record, "ppid");

        expect_true(!json_object_get(met, pid) == (ppid || json_member(record, "ppid_known")));
        expect_true(!ppid || json_object_get(met, ppid));
        json_object_set(met, pid, json_true());
    }
    expect_number(count_records(formatted("ppid=%d", supervisor)), 1);
}

static struct process *run_family(const char *probe, const char *family)
{
    struct process *run = sysgate("run", "--", probe, family);

    expect_status(run, 0);
    if (!*native_wrapper())
        expect_whole_tree(run->pid);
    return run;
}

Test(process_records, a_parent_that_makes_no_call_gets_a_fork_record)
{
    for (const char *const *probe = WORDS("family", "family-static"); *probe; probe++) {
        struct process *run = run_family(*probe, "nested");

        expect_record("op=fork", is("pid", run, "middle"), is("ppid", run, "founder"),
                      formatted("exe=*/%s", *probe), "!verdict");
        expect_record("path=./mark", is("pid", run, "child"), is("ppid", run, "middle"));
        expect_contains(sysgate("log", "--op", "fork")->out, is("", run, "founder") + 1);
    }
}

Test(process_records, an_orphan_keeps_its_true_parent)
{
    struct process *run = run_family("family", "orphan");

    expect_record("path=./mark", is("pid", run, "child"), is("ppid", run, "middle"));

    run = run_family("family", "daemon");
    expect_record("op=fork", is("pid", run, "leader"), is("ppid", run, "middle"));
    expect_record("path=./mark", is("pid", run, "child"), is("ppid", run, "leader"));
}

Test(process_records, an_orphan_whose_parent_cannot_be_known_says_so)
{
    run_family("family", "unseen");
    expect_record("path=./mark", "ppid_known=false", "!ppid", "!ancestor");
    run_family("family-static", "orphan");
    expect_record("path=./mark", "ppid_known=false", "!ppid");
}

Test(process_records, a_subreaper_is_not_taken_for_the_parent)
{
    struct process *run = run_family("family", "adopted");

    expect_record("path=./mark", "ppid_known=false", "!ppid", is("ancestor", run, "founder"));
}

Test(process_records, threads_do_not_introduce_their_process_again)
{
    run_family("family", "threads");
    expect_number(count_records("path=./mark"), 3);
    expect_number(count_records("path=./mark", "ppid"), 1);
}

Test(process_records, a_note_of_a_fork_cannot_bring_an_outsider_into_the_log)
{
    struct process *outsider = start(.line = "sh -c 'echo $$; read x'; true");

    wait_for_output(outsider, "\n");
    expect_text(supervised("", "call prctl 0x53594700 2 %ld", strtol(outsider->out, NULL, 10))->out,
                "0\n");
    expect_no_record("op=fork");
}

static bool kernel_keeps_statuses(void)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "6.15") >= 0;
}

Test(process_records, exits_are_recorded_but_not_counted_as_calls)
{
    struct process *run =
        supervised("", "sh -c 'exit 3'; sh -c 'kill $$'; cat ~/outside/file; exit 7");

    expect_status(run, 7);
    expect_record("op=exit", "exit=7", "!signal", "!verdict");
    if (kernel_keeps_statuses()) {
        expect_record("op=exit", "exit=3");
        expect_record("op=exit", "signal=15", "!exit");
        expect_record("op=exit", "exit=1", "exe=*/cat");
    }
    expect_contains(run->err, formatted("sysgate: %zu calls", count_records("verdict")));
    expect_contains(sysgate("log", "--op", "exit")->out, "exit 7");
    expect_status(sysgate("verify"), 0);
}

Test(process_records, an_older_kernel_still_gives_the_status_of_the_command)
{
    wrap_sysgate("outer old-ioctls");
    supervised("", "sh -c 'exit 3'; exit 7");
    expect_number(count_records("op=exit", "exit=7"), 1);
    expect_no_record("op=exit", "!exit=[37]");
}

Test(process_records, an_exit_is_recorded_before_the_parent_has_waited)
{
    write_script("leave", "#!/bin/sh\nread line <gate; exit 5\n");
    prepare("mkfifo gate");

    struct process *run = start(.line = "exec sysgate run -- sh -c "
                                        "'./leave & exec sed -u s/^/got/'");
    type_text(run, "it\n");
    wait_for_output(run, "gotit");
    prepare("echo >gate");
    while (count_records("op=exit", "exit=5") == 0)
        usleep(5000);
    expect_status(finish(run), 0);
}

Test(process_records, what_is_killed_at_the_end_of_the_run_is_recorded)
{
    prepare("mkfifo started");
    expect_status(supervised("", "(echo >started; exec sleep 100) & read x <started"), 0);
    expect_record("op=exit", "exit=0");
    if (kernel_keeps_statuses())
        expect_record("op=exit", "signal=9");
}

/* In a process namespace, whose next pid the test may choose. */
Test(process_records, a_pid_that_is_used_again_is_a_new_process)
{
    wrap_sysgate("");
    prepare("mkfifo ended reset");
    write_file("inner", "for status in 3 4; do echo >ended; read x <reset\n"
                        "    (: <inner; exit $status); done\n");
    write_file("outer", "sysgate run -- sh inner &\n"
                        "for round in 1 2; do read x <ended\n"
                        "    echo 499 >/proc/sys/kernel/ns_last_pid; echo >reset; done; wait\n");
    for (int attempt = 0; attempt == 0 || count_records("pid=500", "path=./inner") < 2; attempt++) {
        /* One of the supervisor's threads can take the number. */
        expect_true(attempt < 20);
        prepare("unshare --map-root-user --pid --fork --mount-proc sh outer");
    }
    expect_number(count_records("pid=500", "ppid"), 2);
    if (kernel_keeps_statuses())
        expect_true(json_matches(find_records("pid=500"),
                                 WORDS("0.ppid", "1.exit=3", "2.ppid", "3.exit=4")));
}

Test(process_records, an_exec_has_the_hash_of_its_program)
{
    write_script("script", "#!/bin/sh\n");
    supervised("--deny exec=/usr/bin/id", "/bin/true; ./script; id");

    expect_record("op=exec", "argv=/bin/true", hash_of("exe_hash", "/bin/true"), "!interpreter");
    expect_record("op=exec", "path=./script", hash_of("exe_hash", "script"), "interpreter=*sh",
                  hash_of("interpreter_hash", "/bin/sh"));
    expect_record("op=exec", "argv=id", "verdict=deny", "!exe_hash");
}

Test(process_records, a_program_changed_in_place_gets_a_new_hash)
{
    prepare("cp /bin/true program; printf 0 >>program; cp -p program dated; sleep 0.1");
    for (int i = 0; i < 2; i++) {
        const char *before = hash_of("exe_hash", "program");

        supervised("",
                   "./program; truncate -s -1 program; printf %d >>program; "
                   "touch -r dated program; ./program again",
                   i + 1);
        expect_record("argv=./program", before);
        expect_record("argv=./program again", hash_of("exe_hash", "program"));
    }
}

Test(process_records, hashes_are_kept_across_runs_and_survive_a_damaged_cache)
{
    const char *hash = hash_of("exe_hash", "/bin/true");

    sysgate("run", "--", "/bin/true");
    prepare("test -s " CACHE " && touch -d 2001-01-01 " CACHE);
    sysgate("run", "--", "/bin/true");
    expect_record("op=exec", hash);
    expect_contains(shell("date -r " CACHE " +%%Y")->out, "2001");
    expect_status(supervised("--allow write=~", "echo >" CACHE), 2);

    /* Changes only the first byte of the hash, so that the slot still names the file. */
    prepare("LC_ALL=C sed -i 's/\\x%.2s\\x%.2s/?\\x%.2s/' " CACHE, hash + 9, hash + 11, hash + 11);
    sysgate("run", "--", "/bin/true");
    expect_record("op=exec", hash);

    prepare("rm " CACHE " && mkfifo " CACHE);
    sysgate("run", "--", "/bin/true");
    expect_record("op=exec", hash);
}

Test(process_records, a_program_past_the_size_limit_runs_with_no_hash)
{
    prepare("cp /bin/true huge && truncate -s 513M huge");
    expect_status(sysgate("run", "--", "./huge"), 0);
    expect_record("op=exec", "path=./huge", "!exe_hash");
}

Test(process_records, a_removed_program_has_one_name_in_every_record)
{
    write_file("notes", "");
    prepare("cp /bin/sh gone");
    expect_status(
        supervised("", "exec 3< gone; rm gone; exec /proc/self/fd/3 -c ': < notes; cat notes'"), 0);

    expect_record("path=./notes", "exe=./gone (deleted)");
    expect_no_record("exe=./gone");
}
