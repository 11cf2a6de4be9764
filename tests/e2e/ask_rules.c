/* What is asked about, what is not, and what each answer does. */
#include <sys/socket.h>

#include "tests/e2e/asking.h"

#define READ_TWICE "cat ~/outside/file; cat ~/outside/file"
#define THE_FILE "read ~/outside/file\n"

SUITE(ask_rules);

Test(ask_rules, with_nobody_to_ask_the_call_is_denied_at_once_with_its_remedy)
{
    struct process *run = supervised("--limit ask=1h", "cat ~/outside/file");

    expect_status(run, 1);
    expect_contains(run->err, "read=~/outside/file");
    expect_record("op=open", "path=~/outside/file", "verdict=deny", "error=EACCES", "!asked");
}

Test(ask_rules, a_question_names_the_process_and_the_rule_and_its_answer_is_recorded)
{
    write_file("notes", "text");
    struct process *run =
        supervised(with(answering("allow", "once"), "--ask read=notes"), "echo $$; exec cat notes");
    const char *pid = formatted("pid=%ld", strtol(run->out, NULL, 10));

    expect_status(run, 0);
    expect_json(question(1), "kind=read", "subject=./notes", pid, "argv=cat notes", "rule=flags:1");
    expect_record("op=open", "path=./notes", pid, "verdict=allow", "rule=flags:1", "asked=decider",
                  "answer=allow", "scope=once", "waited_ms=[0-9]*");
}

Test(ask_rules, once_covers_one_call)
{
    struct process *run = supervised(answering("allow", "once"), READ_TWICE);

    expect_number(count_occurrences(run->out, SECRET), 2);
    expect_text(questions(), THE_FILE THE_FILE);
}

Test(ask_rules, run_covers_that_subject_and_kind_until_the_run_ends)
{
    write_file("~/outside/other", "");
    const char *decider = answering("allow", "run");

    expect_status(supervised(decider, READ_TWICE "; cat ~/outside/other; : >> ~/outside/file"), 0);
    expect_text(questions(), THE_FILE "read ~/outside/other\nwrite ~/outside/file\n");
    expect_record("path=~/outside/file", "access=read", "asked=decider", "scope=run");
    expect_record("path=~/outside/file", "access=read", "asked=earlier", "verdict=allow");

    supervised(answering("allow", "run"), READ_TWICE);
    expect_text(questions(), THE_FILE);
    expect_true(!exists("sysgate.ini"));
}

Test(ask_rules, a_denial_is_remembered)
{
    struct process *run = supervised(answering("deny", "once"), READ_TWICE "; " READ_TWICE);

    expect_text(run->out, "");
    expect_text(questions(), THE_FILE);
    expect_record("verdict=deny", "error=EACCES", "asked=decider", "answer=deny");
    expect_record("verdict=deny", "error=EACCES", "asked=earlier");
}

Test(ask_rules, kill_ends_the_whole_run)
{
    struct process *run =
        supervised(answering("kill", "once"), "sleep 600 & cat ~/outside/file; touch went-on");

    expect_status(run, 137);
    expect_lacks(run->out, SECRET);
    expect_true(!exists("went-on"));
    expect_number(count_survivors(), 0);
    expect_record("path=~/outside/file", "verdict=deny", "asked=decider", "answer=kill");
    expect_status(sysgate("verify"), 0);
}

/* As when ids wrap round. The sleepers stand between the two in /proc. */
Test(ask_rules, kill_lets_nothing_go_on_when_a_child_has_a_lower_id_than_its_parent)
{
    wrap_sysgate("");
    prepare("mkfifo started wrapped");
    write_file("inner", "echo >started; read x <wrapped\n"
                        "(cat ~/outside/file; : >child-went-on); : >went-on\n");
    write_file("outer", formatted("last=/proc/sys/kernel/ns_last_pid; echo 1000 >$last\n"
                                  "for i in $(seq 100); do sleep 600 & done\n"
                                  "sysgate run %s -- sh inner &\n"
                                  "read x <started; echo 500 >$last; echo >wrapped; wait $!\n",
                                  answering("kill", "once")));

    expect_status(shell("unshare --map-root-user --pid --fork --mount-proc sh outer"), 137);
    expect_true(!exists("child-went-on"));
    expect_true(!exists("went-on"));
}

Test(ask_rules, no_answer_in_time_denies)
{
    struct process *run = finish(start_asking("--limit ask=200ms", "cat ~/outside/file"));

    expect_status(run, 1);
    expect_record("path=~/outside/file", "verdict=deny", "asked=timeout", "waited_ms=[1-9]??*");
}

Test(ask_rules, missing_files_probes_and_denied_files_never_ask)
{
    write_file(".env", SECRET);
    struct process *run = supervised(
        answering("allow", "run"),
        "cat ~/outside/missing; ~/outside/missing; rm ~/outside/missing; tee ~/outside/no/a < "
        "/dev/null\n"
        "call mkdirat AT_FDCWD ~/outside 0700; call faccessat AT_FDCWD ~/outside/file R_OK\n"
        "call faccessat AT_FDCWD ~/outside W_OK; stat ~/outside/file; id; cat ~/.netrc .env\n"
        "call openat AT_FDCWD ~/outside/missing O_RDONLY");

    expect_text(questions(), "");
    expect_contains(run->out, "EEXIST");
    expect_contains(run->out, "ENOENT");
    expect_lacks(run->out, SECRET);
}

Test(ask_rules, observe_asks_nothing)
{
    expect_contains(sysgate("observe", "cat", absolute("~/outside/file"))->out, SECRET);
    expect_record("path=~/outside/file", "verdict=allow", "would=ask", "!asked");
}

/* The line fails without `effect` if its one question is denied, and has it if that is allowed. */
static void expect_one_question(const char *options, const char *line, const char *asked,
                                const char *effect)
{
    expect_true(supervised(with(answering("deny", "once"), options), "%s", line)->status != 0);
    expect_text(questions(), formatted("%s\n", asked));
    expect_true(!effect || shell("%s", effect)->status != 0);

    expect_status(supervised(with(answering("allow", "once"), options), "%s", line), 0);
    expect_text(questions(), formatted("%s\n", asked));
    expect_record("verdict=allow", "asked=decider", "answer=allow");
    expect_true(!effect || shell("%s", effect)->status == 0);
}

Test(ask_rules, making_a_file_or_a_folder_is_one_question)
{
    expect_one_question("", "echo a > ~/outside/new", "write ~/outside/new", "ls ~/outside/new");
    expect_one_question("", "mkdir ~/outside/sub", "write ~/outside/sub", "ls ~/outside/sub");
}

Test(ask_rules, running_a_program_is_one_question)
{
    prepare("cp /bin/touch ~/outside/tool");

    expect_one_question("", "~/outside/tool ran", "exec ~/outside/tool", "ls ran");
}

Test(ask_rules, a_script_that_may_run_may_be_read_by_its_interpreter)
{
    write_script("~/outside/script", "#!/bin/sh\ntouch ran\n");

    expect_one_question("", "~/outside/script", "exec ~/outside/script", "ls ran");
}

Test(ask_rules, a_command_is_one_question_however_its_program_is_searched_for)
{
    expect_one_question("--ask 'command=touch * b'", "touch a && env touch a b",
                        "command touch a b", "ls b");
}

Test(ask_rules, deleting_or_renaming_over_a_file_is_one_question)
{
    prepare("mkdir src && touch src/a src/b && echo new > new");

    expect_one_question("--ask delete=src", "touch src/c && rm src/a", "delete ./src/a",
                        "test ! -e src/a");
    expect_one_question("--ask delete=src", "mv new src/b", "delete ./src/b", "test -s src/b");
}

Test(ask_rules, listening_is_one_question)
{
    const char *address = formatted("127.0.0.1:%d", free_port());

    expect_one_question(
        "--ask listen=localhost",
        formatted("call socket AF_INET SOCK_STREAM 0 , bind %%1 address:%s , listen %%1 1",
                  address),
        formatted("listen %s", address), NULL);
    expect_one_question("--allow write=~/outside",
                        "call socket AF_UNIX SOCK_STREAM 0 , bind %1 address:unix:../outside/own ,"
                        " listen %1 1",
                        "listen unix:~/outside/own", "test -S ~/outside/own");
}

Test(ask_rules, binding_outside_a_writable_folder_is_one_question_unless_a_rule_on_writing_asks)
{
    static const char line[] = "call socket AF_UNIX SOCK_STREAM 0 , bind %1 address:unix:../own";

    expect_one_question("", line, "listen unix:~/own", "test -S ~/own");
    prepare("rm ~/own");
    expect_status(supervised(with(answering("allow", "once"), "--ask write=~/own"), "%s", line), 0);
    expect_text(questions(), "listen unix:~/own\nwrite ~/own\n");
}

Test(ask_rules, a_command_is_asked_about_by_the_name_that_was_judged)
{
    prepare("ln -s /bin/touch link");

    supervised(with(answering("deny", "once"), "--ask command=touch"),
               "bash -c 'exec -a ls touch a'; ./link b");
    expect_text(questions(), "command touch a\ncommand touch b\n");

    supervised(with(answering("deny", "once"), "--ask command=link"),
               "bash -c 'exec -a ls ./link a'");
    expect_text(questions(), "command link a\n");

    supervised(with(answering("deny", "once"), "--default command=ask --allow 'command={sh,bash}'"),
               "bash -c 'exec -a ls ./link a'; ./link b");
    expect_text(questions(), "command touch a\ncommand link b\n");
}

Test(ask_rules, connecting_to_an_address_or_a_unix_socket_is_one_question)
{
    struct server *web = serve(SOCK_STREAM, "127.0.0.1");
    struct server *local = serve(SOCK_STREAM, absolute("~/outside/socket"));

    expect_one_question("", formatted("curl -sS http://%s/", web->address),
                        formatted("connect %s", web->address), NULL);
    expect_one_question("", "curl -sS --unix-socket ~/outside/socket http://localhost/",
                        "connect unix:~/outside/socket", NULL);
    expect_number(server_visits(web), 1);
    expect_number(server_visits(local), 1);
}

Test(ask_rules, the_decider_cannot_be_changed_from_inside)
{
    static const char script[] = "#!/bin/sh\ncat > /dev/null\n";
    write_script("tools/decide", script);
    write_file("sibling", "");

    struct process *run = supervised("--decider tools/decide",
                                     "echo >> tools/decide || rm tools/decide || mv tools old ||"
                                     "mv sibling tools/decide || ln tools/decide alias ||"
                                     "chmod 0 tools/decide || touch tools/other");

    expect_status(run, 0);
    expect_true(exists("tools/other"));
    expect_text(read_file("tools/decide"), script);
}
