/* Questions on the run's terminal: what is shown, and what counts as an answer. */
#include "tests/e2e/ask_terminal.h"

#include <signal.h>
#include <unistd.h>

#define KEYS "[k] kill"

static void set_up(void)
{
    harness_set_up();
    write_file("notes", SECRET "\n");
}

TestSuite(ask_terminal, .init = set_up, .fini = harness_tear_down);

static struct process *asking(const char *command)
{
    return start(.line = formatted("exec " ASKING "%s", command), .terminal = true);
}

/* Long enough for whatever was typed to be taken as an answer, if it were one. */
static void hesitate(void)
{
    usleep(1000 * 1000);
}

static void expect_still_waiting(struct process *run)
{
    hesitate();
    expect_lacks(exchange(run, "n", "denied read ./notes"), SECRET);
    finish(run);
    expect_lacks(run->out, SECRET);
    expect_record("path=./notes", "verdict=deny", "asked=terminal");
}

Test(ask_terminal, yes_lets_the_call_through)
{
    struct process *run = asking("cat notes");
    const char *question = exchange(run, "", KEYS);

    expect_contains(question, "cat notes");
    expect_contains(question, "wants to read ./notes");
    exchange(run, "y", SECRET);
    expect_status(finish(run), 0);
    expect_record("path=./notes", "verdict=allow", "asked=terminal");
}

Test(ask_terminal, a_widened_answer_covers_the_folder_for_the_run)
{
    write_file("docs/a", "first\n");
    write_file("docs/b", "second\n");
    struct process *run =
        start(.line = "sysgate run --ask read=docs -- cat docs/a docs/b", .terminal = true);

    exchange(run, "", KEYS);
    expect_lacks(strstr(exchange(run, "w", KEYS), "read = docs"), "docs/a");
    exchange(run, "r", "first\r\nsecond");
    expect_status(finish(run), 0);
}

Test(ask_terminal, a_command_widens_to_its_subcommand_and_is_kept_everywhere)
{
    write_file("~/.config/sysgate/rules.ini", "[ask]\ncommand = git\n");
    struct process *run =
        start(.line = "sysgate run -- sh -c 'git -C . version; git -P version; echo end'",
              .terminal = true);

    expect_contains(exchange(run, "", KEYS), "[e] everywhere");
    expect_contains(exchange(run, "w", KEYS), "command = git version");
    exchange(run, "e", "end\r\n");
    expect_status(finish(run), 0);
    expect_status(sysgate("explain", "command", "git -C elsewhere version"), 0);
    expect_status(sysgate("explain", "command", "git log"), 2);
}

Test(ask_terminal, the_countdown_runs_out_to_a_denial)
{
    struct process *run =
        start(.line = "sysgate run --limit ask=3s --ask read=notes -- cat notes", .terminal = true);

    exchange(run, "", "denies in 1 s");
    expect_status(finish(run), 1);
    expect_record("path=./notes", "verdict=deny", "asked=timeout");
}

Test(ask_terminal, control_c_interrupts_the_caller)
{
    struct process *run = asking("cat notes");

    exchange(run, "", KEYS);
    type_text(run, CONTROL_C);
    expect_status(finish(run), 128 + SIGINT);
}

/* Reads the notes, with the pty's signal keys set as `stty` is told, and notes any signal. */
static struct process *asking_with_keys(const char *settings)
{
    return asking(
        formatted("sh -c 'trap \"touch signalled\" INT QUIT; stty %s; cat notes'", settings));
}

Test(ask_terminal, the_program_cannot_make_a_signal_of_an_answer)
{
    struct process *run = asking_with_keys("intr n");

    exchange(run, "", KEYS);
    type_text(run, "n");
    finish(run);
    expect_true(!exists("signalled"));
    expect_record("path=./notes", "verdict=deny", "asked=terminal");
}

Test(ask_terminal, the_program_cannot_strip_a_reply_of_the_terminal_down_to_its_letter)
{
    struct process *run = asking_with_keys("intr ^[ quit [");

    exchange(run, "", KEYS);
    type_text(run, "\033[y");
    expect_still_waiting(run);
    expect_true(!exists("signalled"));
}

Test(ask_terminal, a_question_comes_back_with_its_job)
{
    struct process *terminal = open_shell("");

    exchange(terminal, ASKING "cat notes\n", KEYS);
    exchange(terminal, CONTROL_Z, PROMPT);
    exchange(terminal, "bg\n", "a question is waiting");
    exchange(terminal, "fg\n", KEYS);
    exchange(terminal, "y", SECRET);
    exchange(terminal, "", PROMPT);
    expect_clean_exit(terminal);
}

Test(ask_terminal, output_and_notices_wait_and_a_withdrawn_question_is_erased)
{
    prepare("mkfifo go; touch private");
    struct process *run = start(.line = "sysgate run --ask read=notes --deny read=private -- sh -c "
                                        "'cat notes & read x <go; echo meanwhile; cat private; "
                                        "echo >written; read x <go; kill $!; read end'",
                                .terminal = true);

    exchange(run, "", KEYS);
    prepare("echo >go");
    wait_for_file("written");
    expect_lacks(exchange(run, "w", KEYS), "meanwhile");
    prepare("echo >go");
    expect_contains(exchange(run, "", "denied read ./private"), "\033[J");
    exchange(run, "", "meanwhile");
    expect_true(is_cooked(run));
    type_text(run, "\n");
    expect_status(finish(run), 0);
}

Test(ask_terminal, keys_typed_earlier_go_to_the_program)
{
    prepare("mkfifo go");
    struct process *run = asking("sh -c 'read x <go; cat notes; read line; echo got $line'");

    exchange(run, "y", "y");
    prepare("echo >go");
    exchange(run, "", KEYS);
    hesitate();
    exchange(run, "n", "denied read ./notes");
    exchange(run, "es\r", "got yes");
    finish(run);
}

Test(ask_terminal, a_key_meant_for_a_withdrawn_question_does_not_answer_the_next)
{
    prepare("mkfifo go; touch bait");
    struct process *run = start(.line = "sysgate run --ask read=notes --ask read=bait -- sh -c "
                                        "'cat bait & read x <go; kill $!; cat notes'",
                                .terminal = true);

    exchange(run, "", KEYS);
    prepare("echo >go");
    exchange(run, "", "one moment");
    exchange(run, "y", KEYS);
    expect_still_waiting(run);
}

Test(ask_terminal, typing_on_is_no_answer)
{
    struct process *run = asking("cat notes");

    exchange(run, "", KEYS);
    type_text(run, "any day");
    expect_still_waiting(run);
}

Test(ask_terminal, replies_of_the_terminal_are_no_answer_even_in_pieces)
{
    struct process *run = asking("sh -c 'printf \"\\033[?1$p\\033[21t\\005\"; cat notes'");

    expect_lacks(exchange(run, "", KEYS), "\005");
    for (const char *const *piece = WORDS("\033[?1;2$", "y", "\033]l", "y", "\033\\"); *piece;
         piece++) {
        type_text(run, *piece);
        usleep(500 * 1000);
    }
    expect_still_waiting(run);
}

Test(ask_terminal, the_program_cannot_type_the_answer_or_read_it)
{
    const char *program =
        python("import fcntl, os, select, subprocess, sys, termios, time, tty\n"
               "tty.setcbreak(0)\n"
               "caller = subprocess.Popen(['cat', 'notes'])\n"
               "open('go').read()\n"
               "for path in '/dev/tty', '/dev/stdin', sys.argv[1], f'/proc/{os.getppid()}/fd/0':\n"
               "    try:\n"
               "        fd = os.open(path, os.O_RDWR)\n"
               "        os.write(fd, b'y')\n"
               "        fcntl.ioctl(fd, termios.TIOCSTI, b'y')\n"
               "    except OSError: pass\n"
               "open('tried', 'w')\n"
               "caller.wait()\n"
               "print('keys waiting:', len(select.select([0], [], [], 0.2)[0]))\n");
    prepare("mkfifo go");
    struct process *run = asking(formatted("%s $(tty)", program));

    exchange(run, "", KEYS);
    prepare("echo >go");
    wait_for_file("tried");
    hesitate();
    type_text(run, "n");
    expect_contains(finish(run)->out, "keys waiting: 0");
    expect_record("path=./notes", "verdict=deny", "asked=terminal");
}

Test(ask_terminal, what_the_program_left_the_terminal_in_is_undone_and_then_put_back)
{
    write_file("mess", "\033[2;3r\033[8m\033(0\016\033]10;black\a\033]0;unfinished");
    struct process *run = asking("cat mess notes");

    exchange(run, "", "unfinished");
    const char *question = exchange(run, "", KEYS);
    expect_true(strncmp(question, "\030\033\\", 3) == 0);
    for (const char *const *reset = WORDS("\033[r", "\033[0m\033(B\017", "\033[38;2;"); *reset;
         reset++)
        expect_contains(question, *reset);
    expect_contains(exchange(run, "y", SECRET), "\033[2;3r\033[?1049l\033]0;unfinished");
    finish(run);
}

Test(ask_terminal, vi_is_redrawn_and_never_sees_the_answer)
{
    write_file("draft", "first\n");
    struct process *run = asking("vi -u NONE -n draft");

    exchange(run, "", "first");
    exchange(run, ":r notes\r", KEYS);
    exchange(run, "r", "first");
    type_text(run, "\r:wq\r");
    expect_status(finish(run), 0);
    expect_text(read_file("draft"), "first\n" SECRET "\n");
}

Test(ask_terminal, a_look_up_may_wait_as_long_as_the_resolver_allows)
{
    setenv("RES_OPTIONS", "ndots:2", true);

    expect_contains(finish(asking("printenv RES_OPTIONS"))->out, "ndots:2 timeout:30\r\n");
    expect_text(shell(ASKING "printenv RES_OPTIONS")->out, "ndots:2\n");
}
