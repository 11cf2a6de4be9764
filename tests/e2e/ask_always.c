/* An answer of "always" takes effect at once, and lasts in the project's sysgate.ini. */
#include <sys/socket.h>

#include "tests/e2e/asking.h"

#define READ_TWICE "cat ~/outside/file && cat ~/outside/file"
#define THE_FILE "read ~/outside/file\n"

SUITE(ask_always);

static void start_project(const char *text)
{
    write_file("sysgate.ini", text);
    expect_status(sysgate("trust"), 0);
}

static void expect_no_more_questions(const char *line)
{
    expect_status(supervised(answering("deny", "once"), "%s", line), 0);
    expect_text(questions(), "");
}

Test(ask_always, it_holds_at_once_and_the_next_run_asks_nothing)
{
    expect_status(supervised(answering("allow", "always"), READ_TWICE), 0);

    expect_text(questions(), THE_FILE);
    expect_record("path=~/outside/file", "asked=decider", "answer=allow", "scope=always");
    expect_contains(read_file("sysgate.ini"), "[allow]\nread = ~/outside/file\n");
    expect_no_more_questions(READ_TWICE);
    expect_record("path=~/outside/file", "rule=sysgate.ini:*", "!asked");
}

Test(ask_always, each_kind_of_question_becomes_a_rule_that_answers_it)
{
    const char *line = formatted(
        "touch gone && rm gone && ~/outside/tool && uname -s && echo > ~/outside/new &&"
        "curl -s http://%s/ && curl -s --unix-socket ~/outside/socket http://localhost/ &&"
        "call socket AF_INET SOCK_STREAM 0 , bind %%1 address:127.0.0.1:%d , listen %%1 1",
        serve(SOCK_STREAM, "127.0.0.1")->address, free_port());
    serve(SOCK_STREAM, absolute("~/outside/socket"));
    prepare("cp /bin/true ~/outside/tool");
    start_project("; ours\n[ask]\ndelete = . ; careful\ncommand = uname\nlisten = localhost\n");

    expect_status(supervised(answering("allow", "always"), "%s", line), 0);

    expect_number(count_occurrences(questions(), "\n"), 7);
    expect_contains(read_file("sysgate.ini"), "; ours\n[ask]\ndelete = . ; careful\n");
    expect_no_more_questions(line);
    expect_status(sysgate("explain", "delete", "other"), 2);
    expect_status(sysgate("explain", "command", "uname -a"), 2);
}

Test(ask_always, an_odd_name_injects_no_rule_and_no_wildcard)
{
    setenv("WILD", absolute("~/outside/*"), true);
    setenv("LINES", absolute("~/outside/a ;\n[allow]\nread = ~"), true);
    write_file(getenv("WILD"), "");
    write_file(getenv("LINES"), "");

    expect_status(supervised(answering("allow", "always"), "cat \"$WILD\" \"$LINES\""), 0);

    expect_no_more_questions("cat \"$WILD\" \"$LINES\"");
    expect_status(sysgate("explain", "read", "~/outside/file"), 2);
}

Test(ask_always, removing_a_hook_does_not_let_later_runs_plant_one)
{
    write_file("~/other/.git/hooks/pre-commit", "");
    struct process *run =
        supervised(answering("allow", "always"), "rm ~/other/.git/hooks/pre-commit");

    expect_status(run, 0);
    expect_contains(run->err, "for this run only");
    expect_status(sysgate("explain", "write", "~/other/.git/hooks/pre-commit"), 2);
    expect_true(!exists("sysgate.ini"));
}

Test(ask_always, a_socket_outside_needs_one_rule_which_lets_nothing_else_be_written)
{
    static const char line[] = "call socket AF_UNIX SOCK_STREAM 0 , bind %1 address:unix:../own";

    expect_status(supervised(answering("allow", "always"), "%s", line), 0);
    expect_text(questions(), "listen unix:~/own\n");
    prepare("rm ~/own");

    expect_status(sysgate("explain", "listen", "unix:~/own"), 0);
    expect_status(supervised("", "touch ~/own"), 1);
    expect_status(supervised("--default write=deny", "%s", line), 1);
    expect_no_more_questions(line);
}

Test(ask_always, a_denial_for_always_allows_nothing)
{
    expect_status(supervised(answering("deny", "always"), READ_TWICE), 1);

    expect_status(supervised("", READ_TWICE), 1);
}

Test(ask_always, beside_an_untrusted_file_it_holds_for_the_run_only)
{
    write_file("sysgate.ini", "[allow]\nread = /\n");
    struct process *run = supervised(answering("allow", "always"), READ_TWICE);

    expect_status(run, 0);
    expect_text(questions(), THE_FILE);
    expect_contains(run->err, "for this run only");
    expect_text(read_file("sysgate.ini"), "[allow]\nread = /\n");
    expect_text(sysgate("trust", "--list")->out, "");
}

Test(ask_always, an_ask_in_the_flags_is_not_hidden_by_one_in_the_project_file)
{
    write_file("src/a", "");
    start_project("[ask]\nread = src/a\n");
    struct process *run =
        supervised(with(answering("allow", "always"), "--ask read=src"), "cat src/a");

    expect_status(run, 0);
    expect_contains(run->err, "for this run only");
    expect_text(read_file("sysgate.ini"), "[ask]\nread = src/a\n");
}

Test(ask_always, an_edit_made_during_the_wait_is_neither_lost_nor_trusted)
{
    start_project("; before\n");
    struct process *run = start_asking("", READ_TWICE);

    question(1);
    write_file("sysgate.ini", "; after\n");
    reply(1, "allow", "always");

    expect_status(finish(run), 0);
    expect_contains(run->err, "has changed since it was trusted");
    expect_text(read_file("sysgate.ini"), "; after\n");
    expect_status(sysgate("check"), 125);
}

Test(ask_always, the_run_cannot_touch_the_new_file_or_its_draft)
{
    struct process *run =
        supervised(answering("allow", "always"),
                   "touch .sysgate.ini.draft || cat ~/outside/file\n"
                   "echo >> sysgate.ini || rm sysgate.ini || ln sysgate.ini alias || touch other");

    expect_contains(run->out, SECRET);
    expect_true(exists("other"));
    expect_no_more_questions(READ_TWICE);
}

Test(ask_always, two_runs_at_once_both_keep_their_answers)
{
    prepare("cd ~/outside && touch a1 a2 a3 a4 b1 b2 b3 b4");

    prepare("for x in a b; do sysgate run %s -- cat ~/outside/$x? & done; wait",
            answering("allow", "always"));

    expect_no_more_questions("cat ~/outside/a1 ~/outside/a2 ~/outside/a3 ~/outside/a4 "
                             "~/outside/b1 ~/outside/b2 ~/outside/b3 ~/outside/b4");
}
