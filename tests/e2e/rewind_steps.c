/* diff --step and undo --to, in one run and in a session. */
#include <signal.h>

#include "tests/e2e/rewinding.h"

UNDO_SUITE(rewind_steps);

#define IN_SESSION "-q --session work"

static void run_steps(const char *const *lines)
{
    struct process *agent = start_stepper("run", "");

    for (; *lines; lines++)
        take_step(agent, "%s", *lines);
    expect_status(finish(agent), 0);
}

static void run_session(const char *const *lines)
{
    for (; *lines; lines++)
        expect_status(supervised(IN_SESSION, "%s", *lines), 0);
}

static const char *listed(const char *operands)
{
    struct process *diff = shell("sysgate diff %s >~/out && sed 's/  by .*//' ~/out", operands);

    expect_status(diff, 0);
    return diff->out;
}

static void rewind_to(const char *step)
{
    expect_status(sysgate("undo", "--yes", "--to", step), 0);
}

static void expect_own_patches(void (*run)(const char *const *lines))
{
    prepare("echo 0 >f; mkdir d; echo x >d/x");
    run(WORDS("echo 1 >>f; echo new >g", "true", "echo 3 >>f; mv d e", "rm -r f e"));
    prepare("echo mine >g");

    expect_text(listed("--step 1"), "changed  ./f\ncreated  ./g\n");
    expect_text(listed("--step 2"), "");
    expect_text(listed("--step 3"), "renamed  ./d/ -> ./e/\nchanged  ./f\n");
    expect_text(shell("sysgate diff -p --step 1 | grep '^[ +-]'")->out,
                "--- a/f\n+++ b/f\n 0\n+1\n--- /dev/null\n+++ b/g\n+new\n");
    expect_contains(shell("sysgate diff -p --step 3")->out, " 0\n 1\n+3\n");
    expect_contains(shell("sysgate diff -p --step 3")->out, "rename from d/x\nrename to e/x\n");
    expect_json(sysgate("diff", "--json", "--step", "3")->out, "step=3", "changes.1.step=3");
}

Test(rewind_steps, a_step_has_its_own_patch_whatever_came_later)
{
    expect_own_patches(run_steps);
}

Test(rewind_steps, so_has_a_run_of_a_session)
{
    expect_own_patches(run_session);
    expect_text(listed("session:work"),
                "removed  ./d/\nremoved  ./d/x\nremoved  ./f\ncreated  ./g\n");
}

Test(rewind_steps, a_new_hard_link_keeps_its_patch_too)
{
    write_file("old", "text\n");
    run_steps(WORDS("ln old new"));
    prepare("rm old new");

    expect_contains(sysgate("diff", "-p", "--step", "1")->out,
                    "+++ b/new\n@@ -0,0 +1,1 @@\n+text\n");
}

Test(rewind_steps, a_file_too_large_to_keep_comes_from_a_later_step_or_says_why_not)
{
    run_steps(WORDS("seq 300000 >f", "echo end >>f"));
    prepare("echo mine >>f");

    expect_text(shell("sysgate diff -p --step 1 | tail -1")->out, "+300000\n");
    expect_contains(sysgate("diff", "-p", "--step", "2")->out, "# ./f: it has changed since");
}

static void expect_no_net_change(void (*run)(const char *const *lines), const char *whole)
{
    write_file("f", "a\n");
    run(WORDS("echo b >f; mkdir d; echo x >d/x", "mv f g", "rm -r d g; echo a >f; echo 1 >kept"));
    write_file("f", "mine\n");

    expect_text(listed(whole), "created  ./kept\n");
    expect_status(shell("sysgate undo --yes %s", whole), 0);
    expect_text(shell("ls; cat f")->out, "f\nmine\n");
}

Test(rewind_steps, what_ends_as_it_began_is_no_change_of_the_run)
{
    expect_no_net_change(run_steps, "last");
}

Test(rewind_steps, nor_of_the_session)
{
    expect_no_net_change(run_session, "session:work");
}

Test(rewind_steps, an_unknown_step_or_session_is_an_error)
{
    run_steps(WORDS("touch a", "touch b"));

    expect_contains(sysgate("undo", "--yes", "--to", "3")->err, "there is no step 3");
    expect_status(sysgate("undo", "--yes", "--to", "0"), 125);
    expect_status(sysgate("diff", "--step", "x"), 125);
    expect_status(sysgate("diff", "session:none"), 125);
    expect_status(sysgate("undo", "--yes", "session:none"), 125);
    expect_true(exists("a") && exists("b"));
}

Test(rewind_steps, a_rewind_takes_a_path_and_a_dry_run_and_is_undone_as_the_last_run)
{
    run_session(WORDS("echo 1 >a; echo 1 >b", "echo 2 >a", "echo 3 >b"));

    expect_text(sysgate("undo", "--dry-run", "--to", "2")->out, "restore  ./a\nrestore  ./b\n");
    expect_status(sysgate("undo", "--yes", "--to", "2", "session:work", "b"), 0);
    expect_text(shell("cat a b")->out, "2\n1\n");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cat a b")->out, "2\n3\n");
}

Test(rewind_steps, an_edit_between_two_steps_is_a_conflict_until_it_is_forced_away)
{
    struct process *agent = start_stepper("run", "");

    take_step(agent, "touch first");
    take_step(agent, "echo 2 >f");
    take_step(agent, "echo 3 >>f; touch other");
    expect_status(sysgate("undo", "--dry-run", "--to", "3"), 0);
    prepare("echo mine >>f");
    take_step(agent, "echo 4 >>f");

    struct process *refused = sysgate("undo", "--yes", "--to", "3");
    expect_status(refused, 1);
    expect_contains(refused->out, "conflict ./f: another program changed it between two steps");
    expect_contains(refused->err, " --to 3\n");
    expect_true(exists("other"));
    rewind_to("4");
    expect_text(read_file("f"), "2\n3\nmine\n");
    expect_status(sysgate("undo", "--yes", "--force", "--to", "3"), 0);
    expect_text(read_file("f"), "2\n");
    rewind_to("2");
    expect_text(shell("ls")->out, "first\n");
}

Test(rewind_steps, such_an_edit_stays_a_conflict_under_another_name)
{
    run_session(WORDS("echo 1 >a; echo 1 >b"));
    prepare("echo mine >>b");
    run_session(WORDS("mv b c; mv a b"));

    expect_text(sysgate("undo", "--yes", "--to", "1")->out,
                "conflict ./c: another program changed it between two steps\n");
}

Test(rewind_steps, a_repository_goes_back_as_one_or_not_at_all)
{
    prepare("git init -q; git config user.name n; git config user.email e; git commit -qm 0 "
            "--allow-empty");
    run_session(WORDS("echo 1 >f; git add f; git commit -qm 1", "echo 2 >f; git commit -qam 2"));
    rewind_to("2");
    expect_text(shell("git log --format=%%s; git status --short; git fsck --no-dangling")->out,
                "1\n0\n");

    prepare("git commit -qm mine --allow-empty");
    expect_status(sysgate("undo", "--yes", "--to", "1"), 1);
    expect_text(shell("git log --format=%%s; cat f")->out, "mine\n1\n0\n1\n");
}

Test(rewind_steps, a_step_that_saved_nothing_stands_in_the_way)
{
    run_session(WORDS("touch a"));
    expect_status(supervised(IN_SESSION " --no-undo", "touch b"), 0);
    struct process *refused = sysgate("undo", "--yes", "--to", "1");

    expect_status(refused, 1);
    expect_contains(refused->err, "step 2 saved nothing");
    expect_true(exists("a"));
}

Test(rewind_steps, a_killed_run_in_the_middle_of_a_session_goes_back_too)
{
    write_file("f", "0\n");
    struct process *killed = start(.line = "exec sysgate run " IN_SESSION
                                           " -- sh -c 'echo 1 >>f; echo waiting; read line'");
    wait_for_output(killed, "waiting");
    kill(killed->pid, SIGKILL);
    finish(killed);
    run_session(WORDS("echo 2 >>f"));

    rewind_to("1");
    expect_text(read_file("f"), "0\n");
}

Test(rewind_steps, a_live_run_is_refused_while_a_step_changes_things)
{
    prepare("mkfifo go");
    struct process *agent = start_stepper("run", "");

    type_text(agent, "touch f; echo waiting; read line <go\n");
    wait_for_output(agent, "waiting");
    struct process *refused = sysgate("undo", "--yes", "--to", "1");
    expect_status(refused, 125);
    expect_contains(refused->err, "step 1 is still going and has changed files");
    expect_true(exists("f"));

    prepare("echo >go");
    wait_for_output(agent, "--done--");
    rewind_to("1");
    expect_true(!exists("f"));
}

Test(rewind_steps, the_agent_goes_on_while_the_question_stands_and_is_not_undone_unseen)
{
    struct process *agent = start_stepper("run", "");

    take_step(agent, "touch a");
    struct process *undo = start(.argv = WORDS("sysgate", "undo", "--to", "1"));
    wait_for_output(undo, "[y/N]");
    take_step(agent, "touch b");
    type_text(undo, "y\n");

    expect_status(finish(undo), 125);
    expect_contains(undo->err, "the agent changed more while the question stood");
    expect_true(exists("a") && exists("b"));
}

Test(rewind_steps, a_run_cannot_rewind_itself_or_reach_the_socket)
{
    struct process *agent = start_stepper("observe", "");

    take_step(agent, "touch f");
    const char *socket = shell("printf %%s ~/.local/state/sysgate/runs/*/pause/*")->out;
    expect_true(exists(socket));
    expect_text(take_step(agent, "sysgate undo --yes --to 1 2>/dev/null || echo refused"),
                "refused\n");
    expect_contains(
        take_step(agent,
                  "python3 -c 'import os, socket; os.chdir(os.path.dirname(\"%s\")); "
                  "socket.socket(socket.AF_UNIX).connect(\"sysgate-control.sock\")' 2>&1",
                  socket),
        "PermissionError");
    expect_true(exists("f"));
}

/* Step 1 leaves a server, which appends each line from the FIFO to its log. */
Test(rewind_steps, a_log_that_stays_open_is_its_servers_and_is_saved_at_every_step)
{
    prepare("mkfifo in out; echo 0 >log");
    struct process *agent = start_stepper("run", "");

    take_step(agent,
              "exec 3>>log; (while read l <in && [ $l != end ]; do echo $l >&3; echo >out; done; "
              "exec 3>&-; echo >out) &");
    for (int step = 2; step <= 4; step++)
        take_step(agent, "echo %d >in; read l <out; touch f%d", step, step);

    expect_text(listed("--step 3"), "created  ./f3\n");
    expect_text(listed("--step 1"), "changed  ./log\n");
    expect_contains(sysgate("undo", "--yes", "--to", "1")->out, "has it open for writing");
    expect_contains(sysgate("undo", "--dry-run", "--to", "3")->err, "./log stays as it is");
    take_step(agent, "echo end >in; read l <out");
    rewind_to("4");
    expect_text(read_file("log"), "0\n2\n3\n");
    rewind_to("3");
    expect_text(read_file("log"), "0\n2\n");
    expect_text(
        shell("stat -c %%i ~/.local/state/sysgate/runs/*/undo/*.[0-9]* | sort -u | wc -l")->out,
        "1\n");
}

/* It logs each word from the FIFO, and makes a file if the word is "build". */
#define SERVER                                                                    \
    "exec 3>>log; echo up >&3; echo serving; while read l <in && [ $l != end ]; " \
    "do echo $l >&3; [ $l != build ] || : >built; echo >out; done"

Test(rewind_steps, a_command_in_the_background_holds_up_only_a_rewind_of_its_own_work)
{
    prepare("mkfifo in out");
    write_file("server", SERVER);
    struct process *agent =
        start(.line = "exec sysgate run -q --steps -- sh -c 'sh server & while read -r line; do "
                      "sh -c \"$line\"; echo --done--; done'");

    wait_for_output(agent, "serving");
    take_step(agent, "echo get >in; read l <out; touch f");
    expect_contains(sysgate("undo", "--yes", "--to", "1")->err, "step 1 is still going");
    rewind_to("2");
    expect_text(shell("cat log; ls f")->out, "up\nget\n");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_true(exists("f"));

    take_step(agent, "echo build >in; read l <out");
    expect_contains(sysgate("undo", "--yes", "--to", "2")->err, "step 1 is still going");
    expect_true(exists("f") && exists("built"));
}

Test(rewind_steps, a_session_says_what_an_earlier_steps_server_has_changed_since)
{
    prepare("mkfifo in out");
    write_file("server", SERVER);
    struct process *server = start(.line = "exec sysgate run " IN_SESSION " -- sh server");

    wait_for_output(server, "serving");
    run_session(WORDS("echo build >in; read l <out; touch f"));

    struct process *undo = sysgate("undo", "--yes", "--to", "2");
    expect_status(undo, 0);
    expect_contains(undo->err, "step 1 was still at work, and its changes are not taken back: "
                               "./built, ./log\n");
    expect_true(!exists("f") && exists("built"));
}

static void kill_rewind(const char *call, const char *step)
{
    wrap_sysgate(""); /* strace must count the calls of sysgate itself */
    expect_status(
        shell("strace -o /dev/null -e inject=%s:signal=KILL sysgate undo -y --to %s", call, step),
        128 + SIGKILL);
}

Test(rewind_steps, an_edit_after_a_killed_rewind_is_a_conflict_for_any_other)
{
    prepare("echo 0 >a; echo 0 >b; echo 0 >c");
    run_steps(WORDS("echo 1 >>a", "echo 2 >>b", "echo 3 >>c"));
    kill_rewind("sendfile", "2");
    prepare("echo mine | tee -a a b");

    expect_text(sysgate("undo", "--yes", "--to", "1")->out,
                "conflict ./a: it has changed since the run\n"
                "conflict ./b: it has changed since the run\n");
    expect_text(sysgate("undo", "--yes", "--to", "2")->out,
                "conflict ./b: it has changed since the run\n");
}

Test(rewind_steps, a_file_that_a_killed_rewind_half_wrote_is_finished_by_the_same)
{
    prepare("echo 0 >a; echo 0 >b; ln b twin");
    run_steps(WORDS("echo 1 >>a", "echo 222 >b"));
    kill_rewind("ftruncate", "2");
    prepare("echo mine >>a");

    expect_contains(sysgate("undo", "--yes", "--to", "1")->out, "conflict ./a");
    rewind_to("2");
    expect_text(shell("cat a twin")->out, "0\n1\nmine\n0\n");
}

Test(rewind_steps, what_steps_write_through_the_agents_descriptor_and_mapping_is_theirs)
{
    write_file("mapped", "0000");
    write_file("agent.py", "import mmap, subprocess\n"
                           "log = open('log', 'w')\n"
                           "with open('mapped', 'r+') as file:\n"
                           "    view = mmap.mmap(file.fileno(), 4)\n"
                           "for word in 'abc':\n"
                           "    subprocess.run(['sh', '-c', 'echo ' + word], stdout=log)\n"
                           "    view[:1] = word.encode()\n");
    expect_status(sysgate("run", "-q", "--steps", "--", "python3", "agent.py"), 0);

    expect_contains(sysgate("diff", "-p", "--step", "3")->out, " a\n+b\n");
    rewind_to("4");
    expect_text(shell("cat log mapped")->out, "a\nb\nb000");
}

Test(rewind_steps, steps_that_overlap_each_have_their_own_changes)
{
    prepare("mkfifo in out");
    struct process *agent = start_stepper("run", "");

    take_step(agent, "(read l <in; echo 1 >both; touch one; echo >out) &");
    take_step(agent, "touch two; echo >in; read l <out; echo 2 >>both");

    expect_text(listed("--step 1"), "created  ./both\ncreated  ./one\n");
    expect_text(listed("--step 2"), "changed  ./both\ncreated  ./two\n");
    rewind_to("2");
    expect_text(shell("ls")->out, "in\nout\n");
}

Test(rewind_steps, a_file_that_a_later_step_writes_by_its_name_in_a_temp_folder_is_saved)
{
    write_file("f", "0\n");
    run_steps(WORDS("ln f $TMPDIR/f; echo 0 >$TMPDIR/g; ln $TMPDIR/g g",
                    "echo 2 >$TMPDIR/f; echo 2 >$TMPDIR/g"));

    expect_text(listed("--step 2"), "changed  ./f\nchanged  ./g\n");
    rewind_to("2");
    expect_text(shell("cat f g")->out, "0\n0\n");
}

Test(rewind_steps, a_fifo_that_a_later_step_used_is_no_conflict)
{
    run_steps(WORDS("mkfifo pipe", "echo x 1<>pipe"));

    rewind_to("1");
    expect_true(!exists("pipe"));
}

Test(rewind_steps, a_failed_run_with_steps_is_reverted_whole)
{
    write_file("f", "0\n");
    expect_status(
        supervised("--steps --revert-on-failure", "sh -c 'echo 1 >f'; sh -c 'mv f g'; exit 3"), 3);
    expect_text(shell("ls; cat f")->out, "f\n0\n");
}

/* Three steps: the agent opens a log, and two commands each add to it and to a file. */
__asm__(".pushsection .rodata\n"
        "parts_journal: .incbin \"tests/samples/undo-v2-steps/journal.jsonl\"\n.byte 0\n"
        "parts_left: .incbin \"tests/samples/undo-v2-steps/left\"\n.byte 0\n"
        "parts_log: .incbin \"tests/samples/undo-v2-steps/1.6\"\n.byte 0\n"
        "parts_first: .incbin \"tests/samples/undo-v2-steps/2.7\"\n.byte 0\n"
        "parts_second: .incbin \"tests/samples/undo-v2-steps/4.7\"\n.byte 0\n"
        ".popsection");
extern const char parts_journal[], parts_left[], parts_log[], parts_first[], parts_second[];

#define SAMPLE "~/.local/state/sysgate/runs/0000000001/undo"

Test(rewind_steps, a_store_with_parts_opens)
{
    write_file(SAMPLE "/journal.jsonl", parts_journal);
    write_file(SAMPLE "/left", parts_left);
    write_file(SAMPLE "/1.6", parts_log);
    write_file(SAMPLE "/2.7", parts_first);
    write_file(SAMPLE "/4.7", parts_second);

    expect_text(listed("0000000001"), "changed  ./f\nchanged  ./log\n");
    expect_contains(sysgate("diff", "-p", "0000000001")->out, " 0\n+1\n+2\n");
}

Test(rewind_steps, steps_begin_cleanly_beside_a_writer_that_never_rests)
{
    struct process *agent = start_stepper("run", "");

    take_step(agent, "(while [ ! -e stop ]; do echo >a; mv a b; mkdir d; rmdir d; done; rm b; "
                     "echo stopped) &");
    for (int step = 2; step <= 30; step++)
        take_step(agent, "echo %d >f", step);
    take_step(agent, "touch stop");
    wait_for_output(agent, "stopped");
    expect_status(finish(agent), 0);

    for (int step = 30; step > 2; step--)
        expect_status(shell("sysgate undo --yes --to %d && grep -x %d f", step, step - 1), 0);
}

Test(rewind_steps, random_work_goes_back_exactly_in_a_live_run)
{
    expect_exact_rewinds(IN_A_LIVE_RUN, 1, 2, 5);
}

Test(rewind_steps, random_work_goes_back_exactly_in_an_ended_run)
{
    expect_exact_rewinds(IN_AN_ENDED_RUN, 3, 2, 5);
}

Test(rewind_steps, random_work_goes_back_exactly_in_a_session)
{
    expect_exact_rewinds(IN_A_SESSION, 5, 2, 5);
}
