/* What a command of sysgate-sh leaves in the background. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/e2e/agents.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/mcp.h"
#include "tests/e2e/sessions.h"

SUITE(sessions_background);

/* It runs each line that is written to the FIFO. */
#define SERVER "mkfifo orders; sh <> orders > server.log 2>&1 & echo $! > pid"

static void order(const char *line)
{
    static int count;

    prepare("echo '%s; : > obeyed%d' > orders", line, ++count);
    wait_for_file(formatted("obeyed%d", count));
}

Test(sessions_background, the_command_returns_and_its_server_lives_on_under_the_rules)
{
    struct process *agent = start_agent((struct launch){0});

    expect_text(agent_runs(agent, SERVER "; echo out; exit 3"), "3 out");
    expect_record("op=return", "exit=3");
    order("cat ~/.ssh/id_ed25519");
    expect_contains(read_file("server.log"), "Permission denied");
    expect_json(sysgate("steps", "--json", formatted("session:%s", latest_session()))->out,
                "0.exit=3");

    finish(agent);
    wait_for_no_survivors();
    expect_record("op=end", "exit=3");
    expect_status(sysgate("verify"), 0);
}

Test(sessions_background, nothing_outlives_an_agent_that_is_killed)
{
    struct process *agent = start_agent((struct launch){0});

    agent_runs(agent, "setsid sleep 1000 > /dev/null 2>&1 &");
    write_file("~/command", "trap '' TERM HUP; : > started; sleep 1000");
    type_text(agent, "0\n");
    wait_for_file("started");

    kill(agent->pid, SIGKILL);
    finish(agent);
    wait_for_no_survivors();
}

Test(sessions_background, a_later_command_stops_it_and_one_of_another_session_cannot)
{
    struct process *agent = start_agent((struct launch){0}),
                   *other = start_agent((struct launch){0});

    agent_runs(agent, SERVER);
    const char *first = log_path();
    expect_contains(agent_runs(other, "kill $(cat pid)"), "not permitted");
    order("true");

    expect_text(agent_runs(agent, "kill $(cat pid)"), "0 ");
    expect_contains(sysgate("log", "--follow", "--op=end", first)->out, "end");
}

Test(sessions_background, ending_the_session_ends_it)
{
    setenv("SYSGATE_SESSION", "s", true);
    agent_runs(start_agent((struct launch){0}), SERVER);

    expect_status(sysgate("sessions", "--end", "s"), 0);
    expect_true(kill((pid_t)strtol(read_file("pid"), NULL, 10), 0) < 0);
}

Test(sessions_background, the_result_is_there_on_return_and_a_decider_goes_on_answering)
{
    write_script("~/decide", "#!/bin/sh\necho thinking >&2\nwhile read -r q; do"
                             " echo '{\"id\":1,\"answer\":\"allow\"}'; done\n");
    setenv("SYSGATE_OPTIONS",
           formatted("--ask read=~/outside --decider %s --result %s", absolute("~/decide"),
                     absolute("~/result")),
           true);

    expect_contains(agent_runs(start_agent((struct launch){0}), SERVER "; exit 4"), "4 thinking");
    expect_json(read_file("~/result"), "exit=4");
    order("cat ~/outside/file");
    expect_contains(read_file("server.log"), SECRET);
}

Test(sessions_background, the_agent_gets_its_terminal_back)
{
    struct process *agent = start_agent((struct launch){.terminal = true});

    expect_contains(agent_runs(agent, SERVER), "0 ");
    expect_contains(agent_runs(agent, "echo next"), "0 next");
    order("true");
}

Test(sessions_background, a_failure_that_is_reverted_leaves_nothing)
{
    setenv("SYSGATE_OPTIONS", "--revert-on-failure", true);

    expect_contains(agent_runs(start_agent((struct launch){0}), "sleep 1000 & : > made; false"),
                    "ended 1 background process");
    expect_true(!exists("made"));
}

Test(sessions_background, a_signal_for_the_shell_reaches_the_command)
{
    install_shells();

    struct process *asked =
        start(.argv =
                  WORDS("sysgate-sh", "-c", "trap 'exit 9' TERM; echo ready; sleep 1000 & wait"));
    wait_for_output(asked, "ready");
    kill(asked->pid, SIGKILL);
    finish(asked);
    wait_for_no_survivors();

    asked = start(.argv = WORDS("sysgate-sh", "-c",
                                "trap 'kill $!; exit 9' TERM; sleep 1000 & echo ready; wait"));
    wait_for_output(asked, "ready");
    kill(asked->pid, SIGTERM);
    expect_status(finish(asked), 9);
}

Test(sessions_background, steps_are_shown_and_rewound_while_a_server_lives)
{
    struct process *agent = start_agent((struct launch){0});

    agent_runs(agent, "echo one > a; sleep 1000 > /dev/null 2>&1 & echo $! > $TMPDIR/pid");
    agent_runs(agent, "echo two >> a");

    const char *session = formatted("session:%s", latest_session());
    expect_contains(sysgate("diff", "--step=1", "--patch", session)->out, "+one\n");
    expect_status(sysgate("undo", "--to=2", "--yes", session), 0);
    expect_text(read_file("a"), "one\n");
    expect_status(sysgate("undo", "--to=1", "--yes", session), 0);
    expect_true(!exists("a"));
    expect_text(agent_runs(agent, "kill $(cat $TMPDIR/pid)"), "0 ");
}
