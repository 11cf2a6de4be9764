/* Following a live run from elsewhere, and answering its questions there. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

SUITE(ask_attach);

#define SOCKET "sysgate-control.sock"

/* A shell in a run with no terminal. It does whatever is typed, and finish() ends it. */
static struct process *start_run(const char *options)
{
    write_file("asked/a", "first\n");
    write_file("asked/b", "second\n");

    struct process *run =
        start(.line = formatted("exec sysgate run --ask read=asked %s -- sh", options));
    type_text(run, "echo ready\n");
    wait_for_output(run, "ready");
    return run;
}

static const char *latest_id(void)
{
    return json_member(json_array_get(find_records("op=start"), 0), "id");
}

static struct process *attach_program(void)
{
    struct process *attach = start(.argv = WORDS("sysgate", "attach"));

    wait_for_output(attach, "attached to run");
    return attach;
}

static struct process *attach_person(void)
{
    struct process *attach = start(.argv = WORDS("sysgate", "attach"), .terminal = true);

    wait_for_output(attach, "Ctrl-C detaches");
    return attach;
}

Test(ask_attach, a_program_answers_in_the_deciders_protocol)
{
    struct process *run = start_run("");
    struct process *attach = attach_program();

    type_text(run, "cat asked/a\n");
    wait_for_output(attach, "}\n");
    type_text(attach, "{\"id\":1,\"answer\":\"allow\"}\n");

    expect_status(finish(attach), 0);
    expect_json(attach->out, "id=1", "kind=read", "subject=./asked/a", "argv=cat asked/a");
    expect_contains(finish(run)->out, "first");
    expect_record("path=./asked/a", "verdict=allow", "asked=attach");
}

Test(ask_attach, a_malformed_reply_denies_and_its_sender_is_told_why)
{
    struct process *run = start_run("");
    struct process *attach = attach_program();

    type_text(run, "cat asked/a\n");
    wait_for_output(attach, "}\n");
    type_text(attach, "{\"id\":1,\"answer\":\"yes\"}\n");

    wait_for_output(attach, "malformed, which means deny: \"answer\" is not");
    finish(run);
    expect_record("path=./asked/a", "verdict=deny", "asked=attach");
}

Test(ask_attach, a_person_sees_the_run_and_what_matters_in_it)
{
    write_file("routine", "");
    write_file(".env", SECRET);
    struct process *run = start_run("");
    type_text(run, "mkdir before; echo made\n");
    wait_for_output(run, "made");
    struct process *attach = attach_person();

    type_text(run, ": <routine; : >written; cat .env\n");
    finish(run);

    expect_status(finish(attach), 0);
    expect_contains(attach->out, formatted("run        %s, started", latest_id()));
    expect_contains(attach->out, formatted("workspace  %s", folders.workspace));
    expect_contains(attach->out, "mkdir ./before");
    expect_contains(attach->out, "open ./written");
    expect_contains(attach->out, "cat .env");
    expect_contains(attach->out, "denied open ./.env");
    expect_contains(attach->out, "has ended");
    expect_lacks(attach->out, "routine");
}

Test(ask_attach, a_person_widens_an_answer)
{
    struct process *run = start_run("");
    struct process *attach = attach_person();

    type_text(run, "cat asked/a asked/b\n");
    wait_for_output(attach, "wants to read ./asked/a");
    type_text(attach, "wr");

    expect_contains(finish(run)->out, "first\nsecond\n");
    expect_record("path=./asked/a", "asked=attach", "answer=allow", "scope=run");
}

Test(ask_attach, pasted_text_and_special_keys_do_not_answer)
{
    static const char *const strays[] = {"yarn\n", "\033[1;2y"};

    for (size_t i = 0; i < sizeof strays / sizeof *strays; i++) {
        struct process *run = start_run("--limit ask=1s");
        struct process *attach = attach_person();

        type_text(run, "cat asked/a\n");
        wait_for_output(attach, "wants to read");
        type_text(attach, strays[i]);

        expect_lacks(finish(run)->out, "first");
        expect_record("path=./asked/a", "asked=timeout");
        finish(attach);
    }
}

Test(ask_attach, a_sequence_or_a_paste_does_not_answer_even_in_pieces)
{
    struct process *run = start_run("");
    struct process *attach = attach_person();

    type_text(run, "cat asked/a\n");
    wait_for_output(attach, "wants to read");
    type_text(attach, "\033[?1;2$");
    /* The pauses are part of the input: only silence tells a key from a burst. */
    for (const char *const *piece = WORDS("y", "\033]l", "y", "\033\\"); *piece; piece++) {
        usleep(500 * 1000);
        type_text(attach, *piece);
    }
    usleep(500 * 1000);
    type_text(attach, "y");
    type_text(attach, "arn");
    usleep(1000 * 1000);
    type_text(attach, "n");

    expect_lacks(finish(run)->out, "first");
    expect_record("path=./asked/a", "verdict=deny", "asked=attach");
}

/* Answers "always" at the third width, and returns the project's rules. */
static const char *rules_after_widening(const char *options, const char *path)
{
    write_file(path, "");
    struct process *run = start_run(options);
    struct process *attach = attach_program();

    type_text(run, formatted("cat %s\n", path));
    wait_for_output(attach, "}\n");
    type_text(attach, "{\"id\":1,\"answer\":\"allow\",\"scope\":\"always\",\"width\":2}\n");
    expect_status(finish(run), 0);
    finish(attach);
    return read_file("sysgate.ini");
}

Test(ask_attach, widening_stops_at_a_denied_folder)
{
    expect_contains(rules_after_widening("", "~/open/sub/a"), "read = ~/open\n");
    expect_contains(rules_after_widening("--deny 'read=!~/.aws/sub'", "~/.aws/sub/a"),
                    "read = ~/.aws/sub/a\n");
    expect_contains(rules_after_widening("", "~/other/.env/lib/a"), "read = ~/other/.env/lib/a\n");
}

Test(ask_attach, widening_stops_at_a_folder_that_the_default_denies)
{
    write_file("sysgate.ini", "[ask]\nread = ~/data/sub\n[default]\nread = deny\n");
    expect_status(sysgate("trust"), 0);

    expect_contains(rules_after_widening("", "~/data/sub/a"), "[allow]\nread = ~/data/sub/a\n");
}

Test(ask_attach, a_withdrawn_question_leaves_the_screen)
{
    struct process *run = start_run("");
    struct process *attach = attach_person();
    type_text(run, "cat asked/a &\n");
    wait_for_output(attach, "wants to read ./asked/a");

    type_text(run, "kill $!; cat asked/b\n");

    wait_for_output(attach, "No longer waiting: read ./asked/a");
    wait_for_output(attach, "wants to read ./asked/b");
    type_text(attach, "y");
    expect_text(finish(run)->out, "ready\nsecond\n");
}

Test(ask_attach, names_from_the_program_stay_text)
{
    write_file("name", "asked/\033]0;x\a\n\xff");
    write_file(read_file("name"), "");
    struct process *run = start_run("");
    struct process *attach = attach_person();

    type_text(run, "touch \"$(printf 'made\\033[2J')\"; cat \"$(cat name)\"\n");

    wait_for_output(attach, "wants to read ./asked/\\x1b]0;x\\x07\\x0a\\xff");
    type_text(attach, "n");
    finish(run);
    expect_contains(finish(attach)->out, "made\\x1b[2J");
    expect_lacks(attach->out, "\033[2J");
    expect_lacks(attach->out, "\033]");
}

Test(ask_attach, every_way_of_leaving_restores_the_terminal_and_denies_what_was_open)
{
    static const char *const keys[] = {"\003", "\004", "\032", "\034", NULL};
    struct process *run = start_run("");

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        struct process *attach =
            start(.line = "trap : INT QUIT TSTP; stty -g >before; "
                          "sh -c 'echo $$ >pid; exec sysgate attach'; stty -g | cmp - before",
                  .terminal = true);
        wait_for_output(attach, "Ctrl-C detaches");
        type_text(run, formatted("cat asked/a || echo denied-%zu\n", i));
        wait_for_output(attach, "wants to read");

        if (keys[i])
            type_text(attach, keys[i]);
        else
            kill((pid_t)strtol(read_file("pid"), NULL, 10), SIGTERM);

        expect_status(finish(attach), 0);
        expect_contains(attach->out, "Detached");
        wait_for_output(run, formatted("denied-%zu", i));
    }
    expect_status(finish(run), 0);
}

Test(ask_attach, questions_go_back_to_the_runs_terminal)
{
    write_file("asked/a", "first\n");
    struct process *run =
        start(.line =
                  "exec sysgate run --ask read=asked -- sh -c 'echo ready; read go; cat asked/a'",
              .terminal = true);
    wait_for_output(run, "ready");
    struct process *attach = attach_program();
    type_text(run, "\n");
    wait_for_output(attach, "asked/a");

    kill(attach->pid, SIGKILL);

    wait_for_output(run, "[y] once");
    for (int attempt = 0; attempt < 20 && !count_records("asked=terminal"); attempt++) {
        usleep(600 * 1000); /* the terminal takes only a key with quiet on both sides of it */
        type_text(run, "y");
        usleep(600 * 1000);
    }
    expect_contains(finish(run)->out, "first");
}

Test(ask_attach, a_second_attacher_can_only_watch)
{
    struct process *run = start_run("");
    attach_program();

    struct process *second = sysgate("attach", "--json");

    expect_status(second, 125);
    expect_contains(second->err, "already has someone attached");
    expect_contains(attach_person()->out, "Watching only");
    finish(run);
}

Test(ask_attach, a_run_with_a_decider_keeps_its_questions)
{
    struct process *run = start_run("--decider cat");

    struct process *attach = sysgate("attach");

    expect_status(attach, 125);
    expect_contains(attach->err, "has a decider");
    finish(run);
}

Test(ask_attach, a_finished_run_is_said_to_be_so_and_leaves_no_socket)
{
    finish(start_run(""));

    expect_contains(sysgate("attach")->err, "no run is live");
    struct process *attach = sysgate("attach", "last");
    expect_status(attach, 125);
    expect_contains(attach->err, formatted("run %s has finished", latest_id()));
    expect_text(shell("find %s -name " SOCKET, folders.root)->out, "");
}

Test(ask_attach, several_live_runs_are_listed_to_choose_from)
{
    struct process *first = start_run("");
    const char *first_id = latest_id();
    struct process *second = start_run("");

    struct process *attach = sysgate("attach");

    expect_status(attach, 125);
    expect_contains(attach->err, first_id);
    expect_contains(attach->err, latest_id());
    expect_contains(sysgate("attach", first_id)->err, formatted("attached to run %s", first_id));
    finish(first);
    finish(second);
}

Test(ask_attach, the_socket_is_private_even_in_a_state_folder_with_a_long_path)
{
    const char *state = formatted("%s/%0200d", folders.root, 0);
    struct stat status;

    setenv("XDG_STATE_HOME", state, 1);
    umask(0);
    struct process *run = start_run("");

    expect_status(finish(attach_program()), 0);
    expect_number(stat(formatted("%s/sysgate/runs/%s/" SOCKET, state, latest_id()), &status), 0);
    expect_number(status.st_mode, S_IFSOCK | 0600);
    finish(run);
}

Test(ask_attach, no_run_can_reach_the_socket_of_another)
{
    const char *state = formatted("%s/other", folders.temporary);
    const char *line =
        formatted("cd %s/sysgate/runs/* && "
                  "call socket AF_UNIX SOCK_STREAM 0 , connect %%1 address:unix:" SOCKET,
                  state);
    struct process *run =
        start(.line = formatted("XDG_STATE_HOME=%s exec sysgate run -- sh -c 'echo ready; cat'",
                                state));
    wait_for_output(run, "ready");

    expect_status(shell("%s", line), 0);
    expect_contains(
        supervised("--allow read=$TMPDIR --default connect=allow --allow 'connect=unix:/**'", "%s",
                   line)
            ->out,
        "EACCES");
    finish(run);
}
