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
#define SERVER                                                       \
    "mkfifo orders; sh <> orders > server.log 2>&1 & echo $! > pid;" \
    " echo ': > up' > orders; until [ -e up ]; do :; done"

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

Test(sessions_background, a_server_that_keeps_its_output_neither_holds_up_the_agent_nor_dies_of_it)
{
    struct process *agent = start_agent((struct launch){0});
    const char *outcome = agent_runs(agent, "mkfifo orders; sh <> orders & seq 30000");

    expect_contains(outcome, "\n29999\n30000\nsysgate: a process goes on in the background");
    order("seq 30000 || exit; echo more >&2");
}

Test(sessions_background, nor_does_it_hold_up_an_agent_that_reads_a_socket_or_a_terminal)
{
    install_shells();
    write_file("agent.py", "import os, pty, socket, subprocess\n"
                           "call = ['sysgate-sh', '-c', 'sleep 1000 & echo out']\n"
                           "near, far = socket.socketpair()\n"
                           "subprocess.run(call, stdout=far, stderr=far); far.close()\n"
                           "print('socket', near.makefile().read()[:3], flush=True)\n"
                           "pid, master = pty.fork()\n"
                           "pid or os.execvp(call[0], call)\n"
                           "text = b''\n"
                           "try:\n"
                           "    while True: text += os.read(master, 999)\n"
                           "except OSError: print('terminal', text[:3].decode())\n");

    expect_text(shell("python3 -IS agent.py")->out, "socket out\nterminal out\n");
    wait_for_no_survivors();
}

Test(sessions_background, wrappers_and_subshells_are_part_of_their_agent)
{
    keep_capabilities();
    install_shells();
    write_script("wrapper", "#!/bin/sh\nsysgate-sh \"$@\"\n");
    write_file("agent", "sh -c 'sysgate-sh -c \"sleep 1000 & echo \\$! > pid; cd /\" 2>&1 | cat'\n"
                        "sh -c 'cd . && timeout 99 env sysgate-sh -c true'\n"
                        "x=$(cd . && sysgate-sh -c true; :)\n"
                        "echo | while read x; do ./wrapper -c true; done\n"
                        "sh -c 'sysgate-sh -c true; :'\n"
                        "sysgate-sh -c 'kill -0 $(cat pid)'\n");

    expect_status(shell("bash agent"), 0);
    wait_for_no_survivors();
    expect_json(sysgate("sessions", "--json")->out, "0.runs=1", "1.runs=5", "1.state=ended", "!2");
}

Test(sessions_background, a_detached_command_outlives_its_caller_and_what_it_leaves_does_not)
{
    const char *const ways[] = {"nohup %s &", "%s &", "(%s &)", "python3 -IS daemon.py %s"};

    install_shells();
    prepare("mkfifo started go");
    write_file("daemon.py",
               "import os, sys\n"
               "os.fork() or os.setsid() or os.fork() or os.execvp(sys.argv[1], sys.argv[1:])\n");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const char *call = formatted("sysgate-sh -c 'sleep 1000 & echo > started; read x < go;"
                                     " : > done%zu' > /dev/null 2>&1",
                                     i);
        const char *place = strstr(ways[i], "%s");

        write_file("caller", formatted("%.*s%s%s\nread x < started\n", (int)(place - ways[i]),
                                       ways[i], call, place + strlen("%s")));
        prepare("sh caller");
        prepare("echo > go");
        wait_for_no_survivors();
        expect_true(exists(formatted("done%zu", i)));
    }
}

Test(sessions_background, it_outlives_the_thread_that_started_it)
{
    install_shells();
    write_file("agent.py", "import subprocess, threading\n"
                           "def call(line): print(subprocess.call(['sysgate-sh', '-c', line]))\n"
                           "for line in 'sleep 1000 & echo $! > pid', 'kill $(cat pid)':\n"
                           "    thread = threading.Thread(target=call, args=[line])\n"
                           "    thread.start(); thread.join()\n");

    expect_text(shell("python3 -IS agent.py")->out, "0\n0\n");
}

Test(sessions_background, it_is_held_to_the_limits)
{
    struct process *agent;

    setenv("SYSGATE_OPTIONS", "--limit output=100K", true);
    agent = start_agent((struct launch){0});
    agent_runs(agent, "mkfifo orders; sh <> orders &");
    prepare("echo yes > orders");
    expect_json(sysgate("log", "--follow", "--json", "--op=end", log_path())->out, "limit=output");
}

Test(sessions_background, the_result_on_return_has_the_usage_and_what_was_not_saved)
{
    prepare("seq 9999 > large");
    setenv("SYSGATE_OPTIONS",
           formatted("--undo-max-file 1K --allow-unsaved --result %s", absolute("~/result")), true);

    expect_contains(agent_runs(start_agent((struct launch){0}), "echo > large; " SERVER), "large");
    expect_json(read_file("~/result"), "not_saved.0.path=./large");
    expect_lacks(read_file("~/result"), "\"max_rss_kb\":0");
}
