/* What no argument of a tool can reach, and what does not outlive a call or the client. */
#include <signal.h>

#include "tests/e2e/mcp.h"

SUITE(mcp_bounds);

#define STUBBORN "'command':'trap : TERM HUP; setsid sleep 600 & : > began; while :; do wait; done'"

Test(mcp_bounds, no_argument_widens_the_rules_or_moves_the_workspace)
{
    mcp_open("");

    expect_json(mcp_call("run", "'command':'cat file','cwd':'../outside'"),
                DATA("denied.0.subject=~/outside/file"));
    expect_json(mcp_call("run",
                         "'command':'cat ../.ssh/id_ed25519','env':{'HOME':'/nowhere',"
                         "'XDG_STATE_HOME':'%s/state'}",
                         folders.workspace),
                DATA("denied.0.subject=~/.ssh/id_ed25519"), DATA("changed_count=0"));
    expect_record("op=start", formatted("workspace=%s", folders.workspace));
    expect_json(mcp_call("run", "'command':'--base=none'"), DATA("exit=127"));
    expect_json(mcp_call("run", "'command':'echo base=none > sysgate.ini'"),
                DATA("denied_count=1"));
    expect_json(
        mcp_call("explain", "'kind':'connect','subject':'--rules=%s/file'", folders.outside),
        TEXT("*neither a host name*"));
    expect_lacks(finish(server)->out, SECRET);
    expect_true(!exists("state"));

    mcp_open("--allow read=~/outside");
    expect_contains(mcp_call("run", "'command':'cat file','cwd':'../outside'"), SECRET);
}

Test(mcp_bounds, explain_tells_nothing_of_what_a_denied_file_holds)
{
    write_script("private/tool", "#!/" SECRET "\n");
    mcp_open("--deny read=private --deny exec=/dummy*");

    const char *result = mcp_call("explain", "'kind':'exec','subject':'private/tool'");
    expect_json(result, TEXT("deny *"));
    expect_lacks(result, SECRET);
}

Test(mcp_bounds, rules_that_change_after_the_start_run_nothing)
{
    write_file("my.ini", "[deny]\nread = notes\n[env]\nA = 1\n");
    mcp_open("-r my.ini");
    write_file("my.ini", "[deny]\nread = other\n[env]\nA = 1\n");

    expect_json(mcp_call("run", "'command':': > ran'"), "result.isError=true",
                TEXT("the rules are no longer those*"));
    write_file("my.ini", "[deny]\nread = notes\n[env]\nA = 2\n");
    expect_json(mcp_call("start_process", "'command':': > ran','wait_seconds':0"),
                TEXT("the rules are no longer those*"));
    expect_true(!exists("ran"));
    write_file("my.ini", "[deny]\nread = notes\n[env]\nA = 1\n");
    expect_json(mcp_call("run", "'command':': > ran'"), DATA("exit=0"));
}

Test(mcp_bounds, only_the_servers_own_runs_can_be_reported_on)
{
    supervised("", "true");

    const char *log = log_path();
    const char *other = json_member(json_array_get(find_records("op=start"), 0), "id");
    const char *const names[] = {"last", other, log, "../outside/file", "--html=x"};

    mcp_open("");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        expect_json(mcp_call("report", "'run':'%s'", names[i]), "result.isError=true",
                    TEXT("this server has started no run*"));

    const char *own = run_of(mcp_call("run", "'command':'true'"));
    prepare("cp %s %s", log, own);
    expect_lacks(mcp_call("report", "'run':'%s'", own), other);
}

Test(mcp_bounds, a_command_has_none_of_the_servers_descriptors)
{
    wrap_sysgate(""); /* in a container, a run has a reserved descriptor as well */
    mcp_open("7< ~/outside/file 2> diagnostics");

    expect_json(mcp_call("run", "'command':'ls /proc/$$/fd; cat'"), DATA("stdout=0\n1\n2\n"));
    mcp_call("run", "'command':'echo forged > /proc/%d/fd/1'", server->pid);
    expect_json(mcp_call("run", "'command':'echo forged > diagnostics'"), DATA("denied_count=1"));
    expect_lacks(finish(server)->out, "\nforged");
    expect_text(read_file("diagnostics"), "");
}

Test(mcp_bounds, a_command_cannot_open_the_servers_terminal_or_fifos)
{
    const char *call = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":"
                       "{\"protocolVersion\":\"2025-11-25\"}}\n"
                       "{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"tools/call\",\"params\":"
                       "{\"name\":\"run\",\"arguments\":{\"command\":\"./reach\"}}}\n";

    write_script("reach", "#!/bin/sh\nfor name in /dev/tty $OUTER 'in[1]' out plain; do\n"
                          "    true <> \"$name\" && echo opened:$name.\ndone\necho finished.\n");
    write_file("calls", call);

    struct process *terminal =
        start(.line = "export OUTER=$(tty); mkfifo 'in[1]' out; exec 3<> 'in[1]'; cat calls >&3; "
                      "cat out &"
                      "sysgate mcp --allow write=/dev/pts < 'in[1]' > out 2> /dev/null",
              .terminal = true);
    wait_for_output(terminal, "\"isError\"");
    expect_contains(terminal->out, "\"stdout\":\"opened:plain.\\nfinished.\\n\"");
}

Test(mcp_bounds, calls_run_side_by_side_and_tell_of_their_progress)
{
    prepare("mkfifo gate");
    mcp_open("");

    int waiting = mcp_request("tools/call", "'name':'run','arguments':{'command':'cat gate'},"
                                            "'_meta':{'progressToken':'p'}");
    mcp_send("{'jsonrpc':'2.0','id':%d,'method':'ping'}", waiting);
    expect_json(mcp_await("'error':"), "!id", "error.code=-32600");
    expect_json(mcp_await("notifications/progress"), "params.progressToken=p",
                "params.progress=[1-9]*");

    const char *opener = mcp_call("run", "'command':'echo through > gate'");
    const char *opened = mcp_response(waiting);
    expect_json(opened, DATA("stdout=through\n"), formatted("!" DATA("run=%s"), run_of(opener)));
}

Test(mcp_bounds, a_cancelled_call_is_killed_and_gets_no_response)
{
    mcp_open("");

    int id = mcp_begin("run", STUBBORN);
    wait_for_file("began");
    mcp_send("{'jsonrpc':'2.0','method':'notifications/cancelled','params':{'requestId':%d}}", id);
    expect_status(sysgate("log", "--follow"), 0);
    expect_record("op=end", "exit=137");

    mcp_send("{'jsonrpc':'2.0','id':'soon','method':'tools/call',"
             "'params':{'name':'start_process','arguments':{'command':'sleep 600'}}}\n"
             "{'jsonrpc':'2.0','method':'notifications/cancelled','params':{'requestId':'soon'}}");
    expect_status(finish(server), 0);
    expect_number(count_occurrences(server->out, "\n"), 1);
    wait_for_no_survivors();
}

Test(mcp_bounds, a_process_that_ignores_sigterm_is_still_stopped)
{
    mcp_open("");

    const char *run = run_of(mcp_call("start_process", STUBBORN ",'wait_seconds':0"));
    wait_for_file("began");
    expect_json(mcp_call("stop_process", "'run':'%s'", run), DATA("exit=137"));
}

Test(mcp_bounds, nothing_outlives_the_server_however_it_ends)
{
    static const int signals[] = {0, SIGTERM, SIGKILL};

    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        mcp_open_as("", "2025-11-25", i % 2 ? "{}" : WITH_FORMS);
        mcp_call("start_process", "'command':'sleep 600','wait_seconds':0");
        mcp_begin("run", STUBBORN);
        wait_for_file("began");
        kill(server->pid, signals[i]);

        expect_status(finish(server), signals[i] ? 128 + signals[i] : 0);
        wait_for_no_survivors();
        expect_record("op=end", "exit=137");
        prepare("rm began");
    }
}

Test(mcp_bounds, the_server_ends_when_nobody_reads_it)
{
    struct process *pipeline = start(.line = "{ sysgate mcp; echo ended $? >&2; } | true");

    wait_for_output(pipeline, "ended 0");
}
