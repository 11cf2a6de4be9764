/* Whatever changes what a tool does gets a word, and what tools do without gets none. */
#include "tests/e2e/asking.h"

SUITE(notices_silence);

static void prepare_failing_hook(void)
{
    write_script("~/outside/hooks/pre-commit", "#!/bin/sh\necho checked; exit 1\n");
    prepare("git init -q");
}

#define COMMIT                                                                                    \
    "git -c core.hooksPath=$OUTSIDE/hooks -c user.name=a -c user.email=a@b commit --allow-empty " \
    "-m a"

Test(notices_silence, a_denied_access_gets_a_notice)
{
    prepare_failing_hook();

    expect_contains(supervised("", COMMIT)->err, "denied exec ~/outside/hooks/pre-commit");
    expect_contains(supervised("", "test -r ~/.aws/credentials; true")->err, "denied read ~/.aws/");
    expect_contains(supervised("", "test -w ~/outside; true")->err, "denied write ~/outside");
}

Test(notices_silence, with_someone_to_ask_access_says_yes_and_the_act_is_asked_about)
{
    prepare_failing_hook();
    expect_status(supervised(answering("allow", "run"), "test -w ~/outside/file"), 0);
    expect_record("op=access", "path=~/outside/file", "rule=sysgate:metadata");
    expect_text(questions(), "");

    struct process *run = supervised(answering("allow", "run"), COMMIT);
    expect_status(run, 1);
    expect_contains(run->err, "checked");
    expect_contains(questions(), "exec ~/outside/hooks/pre-commit");
}

Test(notices_silence, access_agrees_with_an_earlier_answer_and_with_a_deny)
{
    expect_text(supervised(answering("deny", "run"),
                           "cat ~/outside/file; test -r ~/outside/file || echo no\n"
                           "test -r ~/.aws/credentials || echo no")
                    ->out,
                "no\nno\n");
}

Test(notices_silence, a_probe_gets_its_notice_if_the_command_then_fails)
{
    wrap_sysgate(""); /* an outer filter would give its own answer */
    write_file("~/.bash_history", SECRET);

    expect_contains(supervised("", "ls ..")->err, "denied read ~/ (");
    expect_contains(supervised("--result result", "cat ~/.bash_history")->err,
                    "what you typed before) for cat");
    expect_json(read_file("result"), "denied.0.subject=~/.bash_history");
    expect_contains(supervised("", "call landlock_create_ruleset 0 0 1; false")->err,
                    "denied syscall landlock_create_ruleset");
    expect_lacks(supervised("", "echo exit 1 | bash --norc -i")->err, "sysgate:");
    expect_lacks(supervised("", "true 2>&- < ..; true")->err, "sysgate:");
    expect_lacks(
        supervised("", "true 2>&- < ..; for i in $(seq 50); do : < /dev/null; done; false")->err,
        "sysgate:");
}

Test(notices_silence, so_it_does_if_only_its_own_process_fails)
{
    struct process *run = supervised("", "ls ..; true");
    bool status_is_known = count_records("op=exit", "exe=*/ls", "exit=2");

    expect_number(count_occurrences(run->err, "denied read ~/ ("), status_is_known);
}

Test(notices_silence, a_pager_does_without_its_history)
{
    write_file("notes", "first\nsecond\n");
    write_file("~/.lesshst", ".less-history-file:\n");
    struct process *pager = start(.line = "exec sysgate run -- less notes", .terminal = true);

    wait_for_output(pager, "second");
    type_text(pager, "/first\nq");
    expect_status(finish(pager), 0);
    expect_lacks(pager->out, "denied");
    expect_record("path=~/.lesshs?", "probe=true");
}

/* Each of the default profile's quiet rules on history, byte code and Node's cache. */
Test(notices_silence, tools_do_without_what_is_denied_quietly)
{
    static const char *const cases[][2] = {
        {"echo 'echo same' | bash --norc -i 2>&-", "~/.bash_history"},
        {"echo 'import readline; readline.get_line_buffer(); print(1)' | python3 -i 2>&-",
         "~/.python_history"},
        {"PYTHONPATH=~/.local/lib/p python3 -c 'import m'", "~/.local/lib/p/__pycache__"},
        {"NODE_COMPILE_CACHE=$TMPDIR/node-compile-cache node -p 1", NULL},
    };

    write_file("~/.bash_history", SECRET "\n");
    write_file("~/.python_history", SECRET "\n");
    write_file("~/.local/lib/p/m.py", "print('imported')\n");
    unsetenv("PYTHONDONTWRITEBYTECODE");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct process *run = supervised("", "%s", cases[i][0]);

        expect_status(run, 0);
        expect_text(run->err, "");
        if (cases[i][1])
            expect_record(formatted("path=%s*", cases[i][1]), "probe=true");
        expect_text(run->out, shell("%s", cases[i][0])->out);
    }
}

Test(notices_silence, a_call_that_seems_not_to_exist_gets_a_notice_unless_it_has_a_fallback)
{
    wrap_sysgate(""); /* an outer filter would give its own answer */

    expect_contains(supervised("", "call io_uring_setup 8 0; true")->err,
                    "denied syscall io_uring");
    expect_contains(supervised("", "call keyctl 0 0; true")->err, "denied syscall keyctl");
    expect_text(supervised("", "call io_uring_setup 256 0; false")->err, "");
}

Test(notices_silence, other_processes_are_not_hidden_or_shielded_without_a_word)
{
    pid_t outsider = start(.line = "exec cat")->pid;
    struct process *listing = supervised("", "cat /proc/[0-9]*/cmdline > /dev/null 2>&1; true");

    expect_number(count_occurrences(listing->err, "a process outside the run"), 1);
    expect_contains(supervised("", "kill -URG %d; true", outsider)->err, "denied syscall kill");
    expect_lacks(supervised("", "cat /proc/1/cgroup /proc/$PPID/stat 2>&-; true")->err, "denied");
}

Test(notices_silence, withheld_variables_are_named_only_when_the_command_fails)
{
    setenv("GITHUB_TOKEN", SECRET, true);

    expect_text(supervised("", "true")->err, "");
    expect_contains(supervised("", "false")->err, "withheld GITHUB_TOKEN");
}

Test(notices_silence, background_processes_are_not_ended_without_a_word)
{
    struct process *run = supervised(
        "--result result", "sleep 600 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done");

    expect_contains(run->err, "ended 1 background process (sleep)");
    expect_json(read_file("result"), "background_ended=1");
    expect_text(supervised("", "true & wait")->err, "");
    expect_record("op=end", "!background_ended");
}

Test(notices_silence, a_set_user_id_program_that_fails_is_told_of_its_lost_privilege)
{
    const char *user = getuid() == 0 ? "--user nobody" : "";
    /* In a user namespace root's files seem to be nobody's, who then has no privilege to lose. */
    bool would_gain = *user || shell("test -O /usr/bin/chsh")->status != 0;

    wrap_sysgate(""); /* a wrapper may take away the right to change user */
    prepare("test -u /usr/bin/chsh && chmod a+rx ~ ~/.. .");
    expect_number(count_occurrences(supervised(user, "exec chsh --no-such-option")->err,
                                    "denied set-user-ID /usr/bin/chsh"),
                  would_gain);
    expect_lacks(supervised(user, "exec chsh --help")->err, "set-user-ID");
}
