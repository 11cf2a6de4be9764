/* The helpers that parse a terminal's bytes: when they start, and what their failure closes. */
#include <signal.h>

#include "tests/e2e/ask_terminal.h"

SUITE(terminal_helpers);
SUITE(slow_terminal_helpers);

#define KEYS "[k] kill"
#define FOLLOWER "sysgate-tty"
#define TOKEN_FINDER "sysgate-redact"

/* 0 if the run has no such helper. */
static pid_t helper_of(const struct process *run, const char *name)
{
    return (pid_t)strtol(shell("pgrep -x -P %d %s", run->pid, name)->out, NULL, 10);
}

static void signal_confined_helper(const struct process *run, const char *name, int signal_number)
{
    pid_t helper = helper_of(run, name);

    expect_true(helper > 0);
    expect_contains(read_file(formatted("/proc/%d/status", helper)), "Seccomp:\t2");
    expect_number(kill(helper, signal_number), 0);
}

static struct process *asking(const char *script)
{
    write_file("notes", SECRET "\n");
    return start(.line = formatted("exec " ASKING "sh -c '%s'", script), .terminal = true);
}

Test(terminal_helpers, none_starts_until_it_is_needed)
{
    struct process *run = asking("printf \"\\033[1mready\"; read x; cat notes");

    exchange(run, "", "ready");
    expect_number(helper_of(run, FOLLOWER), 0);
    exchange(run, "\n", KEYS);
    expect_true(helper_of(run, FOLLOWER) > 0);
    exchange(run, "y", SECRET);
    expect_status(finish(run), 0);

    run = start(.line = "exec sysgate run --redact -- sh -c 'touch ready; read x; echo hi; cat'");
    wait_for_file("ready");
    expect_number(helper_of(run, TOKEN_FINDER), 0);
    type_text(run, "\n");
    wait_for_output(run, "hi");
    expect_true(helper_of(run, TOKEN_FINDER) > 0);
    expect_status(finish(run), 0);
    expect_number(count_survivors(), 0);
}

Test(terminal_helpers, what_was_set_long_before_a_question_is_put_back)
{
    struct process *run = asking("printf \"\\033[2;9r\"; seq 40000; echo done; cat notes");

    wait_for_output(run, KEYS);
    expect_contains(exchange(run, "y", SECRET), "\033[2;9r");
    expect_status(finish(run), 0);
}

static void expect_no_answer_after(int signal_number, const char *cause)
{
    struct process *run = asking("cat notes; cat ./notes; echo goes on");

    exchange(run, "", KEYS);
    signal_confined_helper(run, FOLLOWER, signal_number);
    type_text(run, "y");
    expect_status(finish(run), 0);
    expect_contains(run->out, formatted("follows the terminal failed (%s)", cause));
    expect_contains(run->out, "goes on");
    expect_lacks(run->out, SECRET);
    expect_number(count_records("op=open", "path=./notes", "verdict=deny"), 2);
    expect_number(count_survivors(), 0);
}

Test(terminal_helpers, no_key_answers_once_the_follower_is_dead)
{
    expect_no_answer_after(SIGKILL, "it died");
}

Test(slow_terminal_helpers, no_key_answers_once_the_follower_hangs)
{
    expect_no_answer_after(SIGSTOP, "it stopped answering");
}

/* The command would never end by itself. */
static void expect_no_output_after(int signal_number, const char *cause, bool terminal)
{
    write_file("key", "AKIA"
                      "IOSFODNN7EXAMPLE\n");
    struct process *run =
        start(.line = "exec sysgate run --redact -- sh -c 'echo ready; read x; cat key; "
                      "cat key >&2; exec sleep 1000'",
              .terminal = terminal);

    wait_for_output(run, "ready");
    signal_confined_helper(run, TOKEN_FINDER, signal_number);
    type_text(run, "\n");
    expect_status(finish(run), 125);
    expect_contains(terminal ? run->out : run->err, formatted("--redact failed (%s)", cause));
    expect_lacks(run->out, "AKIA");
    expect_lacks(run->err, "AKIA");
    expect_record("op=end", "failure=*--redact failed*");
    expect_number(count_survivors(), 0);
}

Test(terminal_helpers, nothing_is_shown_once_the_token_finder_is_dead)
{
    expect_no_output_after(SIGKILL, "it died", false);
    expect_no_output_after(SIGKILL, "it died", true);
}

Test(slow_terminal_helpers, nothing_is_shown_once_the_token_finder_hangs)
{
    expect_no_output_after(SIGSTOP, "it stopped answering", false);
}
