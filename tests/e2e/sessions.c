/* Sessions: naming, listing, reading and removing them. */
#include "tests/e2e/sessions.h"

#include <stdlib.h>
#include <string.h>

#include "tests/e2e/agents.h"
#include "tests/e2e/mcp.h"

SUITE(sessions);

struct process *start_agent(struct launch launch)
{
    if (!exists(formatted("%s/bin/sysgate-sh", folders.root)))
        install_shells();
    launch.line =
        "while read -r n; do out=$(exec sysgate-sh -c \"$(cat ~/command)\" 2>&1 < /dev/null);"
        " printf '%s %s' $? \"$out\" > ~/outcome; echo \"done $n.\"; done";
    return start_process(launch);
}

const char *agent_runs(struct process *agent, const char *line)
{
    static int count;

    write_file("~/command", line);
    type_text(agent, formatted("%d\n", ++count));
    wait_for_output(agent, formatted("done %d.", count));
    return read_file("~/outcome");
}

static json_t *listed(const char *line)
{
    struct process *list = shell("sysgate %s --json", line);

    expect_status(list, 0);
    return parse_json(list->out);
}

const char *latest_session(void)
{
    json_t *sessions = listed("sessions");

    return json_member(json_array_get(sessions, json_array_size(sessions) - 1), "name");
}

Test(sessions, a_run_joins_by_option_or_by_variable)
{
    prepare("sysgate run --session one -- true && SYSGATE_SESSION=one sysgate run -- true");
    expect_record("op=start", "session=one");
    prepare("SYSGATE_SESSION=one sysgate run --session two -- true");
    prepare("SYSGATE_SESSION= sysgate run -- true");
    expect_record("op=start", "!session");

    expect_json(sysgate("sessions", "--json")->out, "0.name=one", "0.runs=2", "0.state=idle",
                "1.name=two", "1.runs=1", "!2");
    expect_contains(sysgate("sessions")->out, "one   idle        2  ");
    expect_contains(sysgate("__complete", "log", "session:t")->out, "session:two");
}

Test(sessions, a_bad_name_runs_nothing)
{
    const char *names[] = {"",    "..",  "a/b",           "-a",
                           "a b", "a\r", "\xef\xbb\xbfz", formatted("%0101d", 0)};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct process *run = sysgate("run", formatted("--session=%s", names[i]), "touch", "ran");

        expect_status(run, 125);
        expect_contains(run->err, "session");
    }
    expect_true(!exists("ran"));
}

Test(sessions, an_unknown_one_is_an_error_everywhere)
{
    const char *const lines[] = {"log session:x",    "export session:x", "verify session:x",
                                 "learn session:x",  "apply session:x",  "check --replay session:x",
                                 "report session:x", "runs --session x", "sessions --end x"};

    prepare("sysgate run --session other -- true");
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        struct process *command = shell("sysgate %s", lines[i]);

        expect_true(command->status != 0);
        expect_contains(command->err, "no session is called \"x\"");
    }
}

Test(sessions, runs_that_start_at_once_each_get_a_place)
{
    prepare("for i in 1 2 3 4 5 6 7 8; do sysgate run --session s -- true & done; wait");

    struct process *verify = sysgate("verify", "session:s");
    expect_status(verify, 0);
    expect_number(count_occurrences(verify->out, ": intact"), 8);
    expect_contains(verify->out, "step 8: ");
}

Test(sessions, each_reader_takes_all_of_its_runs_and_no_other)
{
    write_file("~/outside/a", "");
    write_file("~/outside/b", "");
    supervised("--session s", "cat ~/outside/a");
    const char *first = log_path();
    supervised("", "cat ~/outside/file");
    supervised("--session s", "cat ~/outside/b");

    const char *const lines[] = {"log", "export", "export --format csv", "learn",
                                 "check --allow 'read=~/outside' --replay"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        const char *out = shell("sysgate %s session:s", lines[i])->out;

        expect_contains(out, "outside/a");
        expect_contains(out, "outside/b");
        expect_lacks(out, "outside/file");
    }
    expect_number(count_occurrences(sysgate("export", "--format=csv", "session:s")->out, "seq,"),
                  1);

    prepare("sed -i 2d %s", first);
    expect_status(sysgate("verify", "session:s"), 1);
    prepare("rm -r $(dirname %s)", first);

    struct process *verify = sysgate("verify", "session:s");
    expect_contains(verify->out, "step 2: intact");
    expect_contains(verify->err, "left out 1 run of session s");
}

Test(sessions, apply_lands_the_latest_of_what_its_runs_had_held)
{
    supervised("--session s", "echo one > .envrc; echo {} > .mcp.json");
    supervised("--session s", "echo two > .envrc");

    expect_contains(sysgate("apply", "--yes", "session:s")->err, "changed since");
    expect_text(read_file(".envrc"), "two\n");
}

Test(sessions, gc_removes_a_session_with_its_last_run)
{
    prepare("sysgate run --session s -- true");

    expect_lacks(sysgate("gc")->out, "session");
    expect_contains(sysgate("gc", "--older-than=0", "--dry-run")->out, "would remove session s");
    expect_contains(sysgate("gc", "--older-than=0")->out, "removed session s");
    expect_text(sysgate("sessions", "--json")->out, "[]\n");
}

Test(sessions, each_agent_of_the_shell_has_its_own)
{
    struct process *one = start_agent((struct launch){0}), *other = start_agent((struct launch){0});

    agent_runs(one, "true");
    agent_runs(other, "true");
    agent_runs(one, "true");
    finish(other);

    expect_json(sysgate("sessions", "--json")->out, "0.runs=1", "0.state=ended", "1.runs=2",
                formatted("1.name=agent-%d-*", one->pid), "1.state=active");
    expect_lacks(sysgate("gc", "--older-than=0")->out, formatted("agent-%d-", one->pid));
}

Test(sessions, runs_filters_by_session_project_and_time)
{
    prepare("git init -q; mkdir sub; cd sub; sysgate run --session s -- true");
    prepare("cd ~/outside; sysgate run -- true");

    expect_json(shell("sysgate runs --json --session s")->out, "0.session=s", "!1");
    expect_json(shell("sysgate runs --json --project .")->out, "0.workspace=./sub", "!1");
    expect_json(shell("sysgate runs --json --project ~/outside")->out, "0.session=null", "!1");
    expect_number(json_array_size(listed("runs --since 1h")), 2);
    expect_number(json_array_size(listed("runs --until 1h")), 0);
    expect_number(json_array_size(listed("runs --since 2001-02-03")), 2);
    expect_number(json_array_size(listed("runs --until '2001-02-03 04:05'")), 0);
    expect_contains(sysgate("runs", "--since=soon")->err, "--since takes an age");
}

Test(sessions, runs_gives_a_long_command_one_short_line)
{
    supervised("", "echo first\n: %03000d", 0);

    const char *out = sysgate("runs")->out;
    expect_number(count_occurrences(out, "\n"), 2);
    expect_contains(out, "  echo first");
    expect_true(strlen(out) < 300);
}

Test(sessions, the_mcp_server_makes_one_that_ends_with_it)
{
    mcp_open("");
    expect_json(mcp_call("steps", "%s", ""), "result.isError=true", TEXT("*run nothing yet*"));
    mcp_call("run", "'command':'echo one'");
    mcp_call("run", "'command':'echo two'");
    prepare("sysgate run -- echo stranger");

    expect_json(mcp_call("steps", "%s", ""), TEXT("*echo one*echo two*"), "!" TEXT("*stranger*"));
    expect_json(sysgate("sessions", "--json")->out, "0.name=mcp-*", "0.runs=2", "0.state=active");
    finish(server);
    expect_json(sysgate("sessions", "--json")->out, "0.state=ended");
}

Test(sessions, the_mcp_server_uses_bash_and_strips_colours)
{
    write_file("paint", "printf '\\033[1;31mred\\033[m\\033[K \\033(B\\033[2J\\033[3'");
    mcp_open("");

    expect_text(mcp_member(mcp_call("run", "'command':'[[ a ]] && sh paint'"), DATA("stdout")),
                "red \\x1b[2J\\x1b[3");
    mcp_call("run", "'command':'true'");

    const char *id = run_of(
        mcp_call("start_process",
                 "'command':'printf a$(printf \\\\\\\\033)[3; read x; echo 1mb','until':'a'"));
    expect_json(mcp_call("write_process", "'run':'%s','input':'\\n','until':'b'", id),
                DATA("stdout=b\n"));
}

Test(sessions, the_shell_does_without_one_where_no_state_can_be_kept)
{
    install_shells();
    write_file("~/file", "");
    setenv("XDG_STATE_HOME", absolute("~/file"), true);
    setenv("SYSGATE_OPTIONS", formatted("--log %s", absolute("~/log")), true);

    expect_text(shell("sysgate-sh -c 'echo ran'")->out, "ran\n");
}

Test(sessions, the_mcp_server_shows_and_undoes_its_own_steps_alone)
{
    write_file(".env", "TOKEN=" SECRET "\n");
    mcp_open("");
    mcp_call("run", "'command':'echo one > a'");
    mcp_call("run", "'command':'echo two >> a; echo B=1 >> .env'");
    prepare("sysgate run -- touch stranger");
    mcp_call("run", "'command':'echo three >> a'");

    const char *second = mcp_call("diff", "'step':2");
    expect_json(second, TEXT("*+two*"), "!" TEXT("*three*"));
    expect_lacks(second, SECRET);
    expect_json(mcp_call("diff", "'patch':false"), TEXT("*created*./a*"), "!" TEXT("*stranger*"));
    expect_json(mcp_call("diff", "'step':9"), "result.isError=true", TEXT("*step*"));
    expect_json(mcp_call("undo", "'to':1.5"), "result.isError=true");
    expect_json(mcp_call("undo", "'run':'last'"), "result.isError=true");

    expect_json(mcp_call("undo", "'to':1,'dry_run':true"), "result.isError=false");
    expect_json(mcp_call("undo", "%s", ""), "result.isError=false");
    expect_text(read_file("a"), "one\ntwo\n");
    expect_json(mcp_call("undo", "'to':2"), "result.isError=false");
    expect_text(read_file("a"), "one\n");

    write_file("a", "the user's\n");
    expect_json(mcp_call("undo", "'to':1"), "result.isError=true", TEXT("*./a*"));
    expect_text(read_file("a"), "the user's\n");
    expect_true(exists("stranger"));
}

Test(sessions, the_mcp_server_undoes_a_step_while_its_own_server_runs)
{
    mcp_open("");
    const char *id = run_of(mcp_call("start_process", "'command':'echo up; cat','until':'up'"));
    mcp_call("run", "'command':'echo one > a'");

    expect_json(mcp_call("undo", "'to':2"), "result.isError=false");
    expect_true(!exists("a"));
    expect_json(mcp_call("write_process", "'run':'%s','input':'alive\\n'", id),
                DATA("stdout=alive\n"));
}
