/* What the runs of a session share: answers, temp files and servers. */
#include <stdlib.h>
#include <sys/socket.h>

#include "tests/e2e/asking.h"
#include "tests/e2e/sessions.h"

ISOLATED_SUITE(sessions_shared);

#define ASKS "--session s --ask read=~/outside"
#define READS "cat ~/outside/file"

Test(sessions_shared, an_answer_for_the_run_lasts_and_one_for_once_does_not)
{
    expect_status(supervised(with(answering("allow", "once"), ASKS), READS), 0);
    expect_status(supervised(ASKS, READS), 1);
    expect_status(supervised(with(answering("allow", "run"), ASKS), READS), 0);

    expect_contains(supervised("--deny read=unrelated " ASKS, READS)->out, SECRET);
    expect_record("path=~/outside/file", "verdict=allow", "asked=earlier");
    expect_status(supervised(ASKS " --session other", READS), 1);
    expect_status(supervised("--ask read=~/outside", READS), 1);
}

Test(sessions_shared, a_denial_lasts_only_if_it_was_for_the_run)
{
    supervised(with(answering("deny", "once"), ASKS), READS);
    expect_status(supervised(with(answering("allow", "once"), ASKS), READS), 0);
    supervised(with(answering("deny", "run"), ASKS), READS);
    expect_status(supervised(with(answering("allow", "once"), ASKS), READS), 1);
}

Test(sessions_shared, an_answer_goes_no_further_than_it_was_given)
{
    keep_ptrace();
    write_file("under.ini", "[ask under env]\nread = ~/nothing\n");
    prepare("mkdir ~/other");
    expect_status(supervised(with(answering("allow", "run"), ASKS), READS), 0);

    expect_status(supervised(ASKS " --deny read=~/outside/file", READS), 1);
    expect_status(supervised(ASKS " --ask read=~/outside/file", READS), 1);
    expect_status(supervised(ASKS " -w ~/other", READS), 1);
    expect_status(supervised(ASKS " -r under.ini", "env " READS), 1);
    expect_status(supervised(ASKS " -r under.ini", READS), 0);
}

Test(sessions_shared, a_run_cannot_touch_what_the_session_keeps)
{
    struct process *run =
        supervised("--session s --allow write=~ --allow connect=unix:/**",
                   "cd ~/.local/state/sysgate/sessions/s || exit 7; echo x >> answers; cat runs");

    expect_true(run->status != 0);
    expect_text(read_file("~/.local/state/sysgate/sessions/s/answers"), "");
    expect_text(run->out, "");
}

Test(sessions_shared, answers_end_with_the_session_or_after_half_a_day_idle)
{
    supervised(with(answering("allow", "run"), ASKS), READS);
    expect_status(sysgate("sessions", "--end", "s"), 0);
    expect_json(sysgate("sessions", "--json")->out, "0.state=ended");
    expect_status(supervised(ASKS, READS), 1);

    supervised(with(answering("allow", "run"), ASKS), READS);
    expect_status(supervised(ASKS, READS), 0);
    prepare("touch -d '13 hours ago' ~/.local/state/sysgate/sessions/s/live");
    expect_status(supervised(ASKS, READS), 1);
}

Test(sessions_shared, temp_files_are_shared_even_between_projects)
{
    prepare("mkdir ~/other");
    expect_status(supervised("--session s", "umask 77; echo made > $TMPDIR/f"), 0);

    expect_status(supervised("--session t -w ~/other", "cat $TMPDIR/f"), 1);
    expect_text(supervised("--session s -w ~/other", "cat $TMPDIR/f && rm $TMPDIR/f")->out,
                "made\n");
}

static const char talk[] =
    "import socket as s, sys, select\n"
    "places = dict(tcp=(s.AF_INET, s.SOCK_STREAM, ('127.0.0.1', 4000)),\n"
    "              udp=(s.AF_INET, s.SOCK_DGRAM, ('127.0.0.1', 4000)),\n"
    "              file=(s.AF_UNIX, s.SOCK_STREAM, 'socket'),\n"
    "              abstract=(s.AF_UNIX, s.SOCK_STREAM, '\\0name'))\n"
    "if sys.argv[1] == 'serve':\n"
    "    all = [s.socket(f, t) for f, t, _ in places.values()]\n"
    "    for one, (_, t, where) in zip(all, places.values()):\n"
    "        one.bind(where)\n"
    "        t == s.SOCK_STREAM and one.listen()\n"
    "    print('ready', flush=True)\n"
    "    while (one := select.select(all + [0], [], [])[0][0]) != 0:\n"
    "        if one.type == s.SOCK_DGRAM: one.sendto(b'hi', one.recvfrom(9)[1])\n"
    "        else: c = one.accept()[0]; c.send(b'hi'); c.recv(9); c.recv(9)\n"
    "    sys.exit()\n"
    "for name, (f, t, where) in places.items():\n"
    "    one = s.socket(f, t)\n"
    "    try: one.connect(where); one.send(b'?'); one.recv(9); print(name, end=' ')\n"
    "    except OSError: pass\n"
    "    one.close()\n";

#define TALK "python3 -IS talk.py "

Test(sessions_shared, one_command_reaches_the_server_of_another_and_no_stranger)
{
    keep_ptrace();
    write_file("talk.py", talk);
    write_file("under.ini", "[deny under env]\nread = ~/nothing\n");

    struct process *serving =
        start(.line = "exec sysgate run --session s -r under.ini -- " TALK "serve");
    wait_for_output(serving, "ready");
    expect_text(supervised("--session s", TALK "ask")->out, "tcp udp file abstract ");
    expect_text(supervised("--session t", TALK "ask")->out, "");
    expect_text(supervised("--session s -r under.ini", "env " TALK "ask")->out, "");
    finish(serving);

    prepare("rm socket");
    serving =
        start(.line = "sed -i 's/one.bind/one.setsockopt(1, 2, 1); one.bind/' talk.py; exec " TALK
                      "serve");
    wait_for_output(serving, "ready");
    expect_text(supervised("--session s", TALK "ask")->out, "");
    expect_text(shell(TALK "ask")->out, "tcp udp file abstract ");
}

Test(sessions_shared, a_client_that_waits_for_a_server_is_refused_until_that_listens)
{
    const char *connect = "call socket AF_INET SOCK_STREAM 0 , connect %1 address:127.0.0.1:4000";

    for (const char *const *options = WORDS("", "--session s"); *options; options++) {
        struct process *early = supervised(*options, "%s", connect);

        expect_text(early->out, "3\nECONNREFUSED\n");
        expect_lacks(early->err, "denied");
        expect_record("op=connect", "port=4000", "error=ECONNREFUSED");
    }
    expect_contains(supervised("--session s --deny connect=localhost", "%s", connect)->out,
                    "EACCES");

    struct process *waiting =
        start(.line = formatted("sysgate run --session s -- sh -c 'until %s; do sleep 0.02; done'",
                                connect));
    wait_for_output(waiting, "ECONNREFUSED");

    struct process *serving =
        start(.line = "exec sysgate run --session s -- python3 -IS -c \"import socket, sys; "
                      "s = socket.create_server(('127.0.0.1', 4000)); sys.stdin.read()\"");
    expect_status(finish(waiting), 0);
    expect_lacks(waiting->err, "denied");
    expect_contains(supervised("--session t", "%s", connect)->out, "EACCES");
    finish(serving);
}

Test(sessions_shared, a_port_stays_held_while_a_client_of_another_run_is_connected_to_it)
{
    const char *take = "call socket AF_INET SOCK_DGRAM 0 , bind %1 address:127.0.0.1:4000";

    write_file("talk.py", talk);
    write_file("client.py",
               "import socket as s\nc = s.socket(s.AF_INET, s.SOCK_DGRAM)\n"
               "c.connect(('127.0.0.1', 4000)); print('ready', flush=True); input()\n");

    struct process *serving = start(.line = "exec sysgate run --session s -- " TALK "serve");
    wait_for_output(serving, "ready");
    struct process *client = start(.line = "exec sysgate run --session s -- python3 -IS client.py");
    wait_for_output(client, "ready");
    finish(serving);

    expect_contains(shell("%s", take)->out, "EADDRINUSE");
    finish(client);
    expect_status(shell("%s", take), 0);
}

#define PRIVATE "--include private-tmp --session "

Test(sessions_shared, private_temp_folders_are_the_sessions_until_it_ends)
{
    const char *reads = "cat /var/tmp/made-in-session";

    keep_ptrace();
    expect_status(supervised(PRIVATE "s", "echo made > /var/tmp/made-in-session"), 0);
    expect_text(supervised(PRIVATE "s", "%s", reads)->out, "made\n");
    expect_status(supervised(PRIVATE "t", "%s", reads), 1);
    expect_status(supervised("--session s", "%s", reads), 1);
    expect_text(supervised(PRIVATE "t", "cat ~/.local/state/sysgate/sessions/s/scratch/*/m*")->out,
                "");

    expect_status(sysgate("sessions", "--end", "s"), 0);
    expect_true(!exists("~/.local/state/sysgate/sessions/s/scratch"));
    expect_status(supervised(PRIVATE "s", "%s", reads), 1);
}

Test(sessions_shared, a_link_that_one_run_leaves_in_them_leads_no_later_start_astray)
{
    keep_ptrace();
    write_file("more.ini", "[rewrite]\npath = /var/tmp/link/folder/file -> :empty\n");
    expect_status(supervised(PRIVATE "s", "ln -s ~/outside /var/tmp/link"), 0);

    expect_status(supervised(PRIVATE "s -r more.ini", "true"), 0);
    expect_true(!exists("~/outside/folder"));
}
