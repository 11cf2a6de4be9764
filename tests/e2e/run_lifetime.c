/* A run from start to end: its streams, signals, exit status and processes, and its memory. */
#include <signal.h>

#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(run_lifetime);

Test(run_lifetime, the_streams_belong_to_the_command)
{
    struct process *run = finish(
        start(.line = "sysgate run -q -- sh -c 'cat; echo problem >&2'", .input = "some input"));

    expect_text(run->out, "some input");
    expect_text(run->err, "problem\n");
}

Test(run_lifetime, the_command_inherits_no_descriptor_from_sysgate)
{
    const char *native = shell("ls -v /proc/self/fd 7< /dev/null")->out;
    const char *channel = has_protection("pidfd_getfd") ? "" : "1023\n";

    expect_text(supervised("", "ls -v /proc/self/fd 7< /dev/null")->out,
                formatted("%s%s", native, channel));
}

Test(run_lifetime, options_after_the_command_are_its_own)
{
    expect_text(sysgate("run", "echo", "--deny", "", "-q")->out, "--deny  -q\n");
}

Test(run_lifetime, the_exit_status_passes_through)
{
    static const int statuses[] = {0, 1, 42, 255};

    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        expect_status(supervised("", "exit %d", statuses[i]), statuses[i]);
}

Test(run_lifetime, death_by_a_signal_is_128_and_its_number)
{
    expect_status(supervised("", "kill -TERM $$"), 128 + SIGTERM);
    expect_status(supervised("", "kill -KILL $$"), 128 + SIGKILL);
}

Test(run_lifetime, a_failure_of_sysgate_is_125_and_nothing_runs)
{
    expect_status(sysgate("run", "--no-such-option", "--", "touch", "made"), 125);
    expect_status(sysgate("run", "--deny", "wirte=x", "--", "touch", "made"), 125);
    expect_status(sysgate("run", "--log", "/dev/null/log", "--", "touch", "made"), 125);
    expect_status(sysgate("run"), 125);
    expect_true(!exists("made"));
}

Test(run_lifetime, a_command_that_is_denied_or_not_executable_is_126)
{
    write_file("plain", "#!/bin/sh\n");
    write_script("script", "#!/bin/sh\n");

    expect_status(sysgate("run", "--", "./plain"), 126);
    expect_status(sysgate("run", "--deny", "exec=script", "--", "./script"), 126);
    expect_status(sysgate("run", "--", "./script"), 0);
}

static struct process *run_tool(const char *path)
{
    return shell("program=$(command -v sysgate); PATH=%s \"$program\" run -q -- tool", path);
}

Test(run_lifetime, the_command_is_sought_as_a_shell_would)
{
    write_file("folder/tool/file", "");
    write_file("plain/tool", "#!/bin/sh\n");
    write_script("good/tool", "#!/bin/sh\necho good\n");
    write_script("tool", "#!/bin/sh\necho here\n");

    expect_text(run_tool("folder:plain:good:")->out, "good\n");
    expect_text(run_tool("plain:")->out, "here\n");
    expect_text(run_tool(formatted("%05000d:good", 0))->out, "good\n");
    expect_status(run_tool("missing:plain:folder"), 126);
    expect_status(run_tool("folder"), 127);
}

Test(run_lifetime, a_missing_command_is_127)
{
    /* Many times, since the command's process may end before the supervisor has looked at it. */
    for (int i = 0; i < 20; i++) {
        struct process *run = sysgate("run", "-q", "--", "no-such-command");

        expect_status(run, 127);
        expect_contains(run->err, "no-such-command");
    }
}

Test(run_lifetime, home_is_a_workspace_only_when_named)
{
    expect_status(shell("cd ~ && sysgate run -- true"), 125);
    expect_status(shell("cd ~ && sysgate run -w ~ -- true"), 0);
}

Test(run_lifetime, a_signal_to_sysgate_reaches_the_command)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

    wrap_sysgate(""); /* or the signal would go to the wrapper */

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        const char *line = formatted("trap 'exit 9' %d; echo ready; sleep 1000 & wait", signals[i]);
        struct process *run = start(.argv = WORDS("sysgate", "run", "--", "sh", "-c", line));

        wait_for_output(run, "ready\n");
        kill(run->pid, signals[i]);
        expect_status(finish(run), 9);
    }
}

Test(run_lifetime, control_c_ends_a_command_on_a_terminal)
{
    wrap_sysgate(""); /* or the signal would end the wrapper */
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'test -t 0 && echo ready && exec sleep 1000'",
              .terminal = true);

    wait_for_output(run, "ready");
    type_text(run, "\3");

    expect_status(finish(run), 128 + SIGINT);
    expect_record("op=end");
}

Test(run_lifetime, no_process_outlives_the_run)
{
    struct process *run = supervised(
        "", "mkfifo up; sleep 1000 & (setsid sh -c 'trap \"\" HUP TERM; echo > up; sleep 1000' &);"
            "read line < up; exit 3");

    expect_status(run, 3);
    expect_number(count_survivors(), 0);
}

Test(run_lifetime, a_blocked_call_does_not_keep_the_run_alive)
{
    expect_status(supervised("", "mkfifo pipe; cat pipe & sleep 0.2"), 0);
    expect_number(count_survivors(), 0);
}

/* Adds up the peaks of sysgate's processes: those in the run's session that are named sysgate. */
static long peak_kilobytes(const struct process *run)
{
    struct process *sum =
        shell("cat /proc/[0-9]*/status 2> /dev/null | awk '/^Name:/ { name = $2 } "
              "/^NSsid:/ { session = $2 } /^VmHWM:/ && name ~ /^sysgate/ && session == %d "
              "{ total += $2 } END { print total }'",
              run->pid);

    return strtol(sum->out, NULL, 10);
}

Test(run_lifetime, the_supervisor_stays_small_over_many_calls)
{
    /* A sanitizer's own memory would be what is measured; it looks for leaks at exit instead. */
    int calls = *sanitizer() ? 5000 : 150000;
    struct process *run =
        start(.line = formatted(
                  "exec sysgate run -- sh -c ': > file; opens %d file && echo done && cat'",
                  calls));

    wait_for_output(run, "done\n");
    long peak = peak_kilobytes(run);

    expect_true(peak > 0 && (*sanitizer() || peak < 20 * 1024));
    expect_status(finish(run), 0);
    prepare("test $(grep -c /opens %s) -ge %d", "$HOME/.local/state/sysgate/runs/*/audit.jsonl",
            calls);
}
