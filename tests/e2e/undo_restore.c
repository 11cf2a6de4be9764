/* sysgate undo: what comes back, what is left alone, and what is said. */
#include <signal.h>
#include <sys/stat.h>

#include "tests/e2e/undo.h"

UNDO_SUITE(undo_restore);

#define REPOSITORY                                                                          \
    "git init -q --template= . && mkdir -p src/deep && seq 50 | split -l 5 - src/deep/ && " \
    "git add . && git -c user.name=t -c user.email=t@example.com commit -qm first && "      \
    "echo edited >>src/deep/aa && echo draft >untracked && ln -s src link"

static void expect_undone(const char *options, const char *line)
{
    const char *before = tree();

    expect_status(supervised(options, "%s", line), 0);
    expect_true(strcmp(tree(), before) != 0);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(tree(), before);
}

Test(undo_restore, random_changes_come_back_from_a_store_beside_them)
{
    expect_round_trips(1, 4);
}

Test(undo_restore, random_changes_come_back_from_another_file_system)
{
    keep_state_elsewhere();
    expect_round_trips(5, 3);
}

Test(undo_restore, a_removed_repository_comes_back_with_its_uncommitted_work)
{
    prepare("mkdir repository; cd repository; " REPOSITORY);

    expect_undone("", "rm -rf repository");
    expect_text(shell("cd repository; git fsck && git status --short")->out,
                " M src/deep/aa\n?? link\n?? untracked\n");
}

Test(undo_restore, so_it_does_when_the_supervisor_is_killed_half_way)
{
    prepare(REPOSITORY "; mkdir many; seq 400 | split -l 1 - many/");
    const char *before = tree();
    struct process *run = start(.line = "exec sysgate run -- sh -c "
                                        "'rm -rfv .git src untracked link many; read line'");

    wait_for_output(run, "many/");
    kill(run->pid, SIGKILL);
    finish(run);
    struct process *undo = sysgate("undo", "--yes");

    expect_status(undo, 0);
    expect_contains(undo->err, "cannot be told from its own");
    expect_text(tree(), before);
    expect_text(shell("find . -type f -links +1")->out, "");
}

/* The journal is cut back to just after a move was noted, and the move itself is reversed. */
Test(undo_restore, a_move_that_was_noted_and_never_made_is_not_undone)
{
    prepare("echo a >f; mkdir d; echo b >d/g");
    supervised("", "mv d e");
    prepare("mv e d; sed -i '/\"rename\"/q' ~/.local/state/sysgate/runs/*/undo/journal.jsonl");
    expect_text(sysgate("diff")->out, "");

    supervised("", ": >made; rm f");
    prepare("cd $(ls -d ~/.local/state/sysgate/runs/* | tail -1)/undo; ln [0-9]* $WORKSPACE/f; "
            "sed -i '/\"remove\"/q' journal.jsonl");
    expect_text(sysgate("undo", "--yes")->out, "remove   ./made\n");
    expect_text(shell("stat -c %%h f; cat f")->out, "1\na\n");
}

Test(undo_restore, folders_that_changed_places_go_back_with_what_was_done_before_and_after)
{
    prepare("mkdir -p a/b c; echo 1 >a/f; echo 2 >a/b/g; echo 3 >c/h");

    expect_undone("", "echo x >>a/f; mv a/b t; mv a t/b; mv c a; mv t c; rm c/g; "
                      "echo y >>a/h; mkdir c/b/b; chmod 500 c/b");
}

Test(undo_restore, every_name_of_a_file_comes_back_as_one_file)
{
    prepare("mkdir d; echo a >f; ln f d/unused; echo b >g; ln g h; echo c >i; ln i d/j; "
            "echo d >k; cp -p k twin; echo e >l; ln l d/m; echo f >early");

    expect_undone(
        "", "echo x >>f; rm f; rm g; echo y >>h; rm h; sed -i s/z/z/ i; "
            "ln k $TMPDIR; mv $TMPDIR/k twin; echo z >>l; ln l $TMPDIR; rm l; mv $TMPDIR/l early");
}

Test(undo_restore, a_renamed_file_that_got_its_old_name_back_as_well_loses_the_new_one)
{
    prepare("mkdir d; echo a >f");

    expect_undone("", "ln f $TMPDIR; mv f d; mv $TMPDIR/f .");
}

Test(undo_restore, so_does_one_that_came_back_with_its_folder)
{
    prepare("mkdir -p d/e; echo a >d/e/f; echo b >d/g");

    expect_undone("", "ln d/e/f d/g .; mv d $TMPDIR; echo x >>$TMPDIR/d/g; mv $TMPDIR/d .");
}

Test(undo_restore, moves_to_and_from_a_temp_folder_count_as_removal_and_creation)
{
    prepare("mkdir -p d/e; echo a >d/e/f; echo b >g");

    expect_undone("", "mv d $TMPDIR; rm -r $TMPDIR/d; ln g $TMPDIR/g; echo x >>$TMPDIR/g; "
                      "mkdir -p $TMPDIR/n/o; : >$TMPDIR/n/o/p; mv $TMPDIR/n .");
}

Test(undo_restore, shut_files_and_folders_and_set_id_bits_come_back)
{
    prepare("mkdir -p ro/in; echo a | tee ro/in/f hidden setid; chmod 0 hidden; chmod 6755 setid; "
            "chmod 555 ro/in ro; mkfifo pipe; %s chown 7:8 ro/in/f || : not root",
            native_wrapper());

    expect_undone("", "chmod -R u+w ro; rm -rf ro hidden pipe; echo x >>setid; chmod 0 setid; "
                      "mkdir -p n/m; : >n/m/f; chmod 0 n/m n");
}

Test(undo_restore, inherited_files_and_bound_sockets_are_undone_but_output_is_not)
{
    write_file("data", "old");
    prepare("sysgate run -- sh -c 'echo new >&3; echo said >/dev/stdout; "
            "python3 -c \"import socket; socket.socket(1).bind(b\\\"s\\\")\"' 3<>data >output");
    expect_true(exists("s"));

    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cat data output; ls")->out, "oldsaid\ndata\noutput\n");
}

Test(undo_restore, a_rewrites_real_target_is_what_comes_back)
{
    write_file("real/f", "old");
    if (!has_protection("ptrace"))
        wrap_sysgate(""); /* there are no rewrites without it */

    expect_undone("--rewrite 'path=seen -> real'", "echo x >seen/f; : >seen/g");
}

Test(undo_restore, a_removed_file_shows_no_link_and_cannot_be_changed_in_the_store)
{
    prepare("echo a | tee read pinned");
    struct process *run =
        supervised("", "python3 -c 'import os\n"
                       "r, p = os.open(\"read\", 0), os.open(\"pinned\", os.O_PATH)\n"
                       "os.unlink(\"read\"); os.unlink(\"pinned\")\n"
                       "open(f\"/proc/self/fd/{p}\", \"w\").write(\"forged\")\n"
                       "print(os.fstat(r).st_nlink, os.fstat(p).st_nlink)'");
    const char *log = log_path();

    expect_text(run->out, "0 0\n");
    expect_status(sysgate("undo", "--yes"), 0);
    prepare("cat read pinned >~/seen; echo later >>pinned");
    expect_status(sysgate("undo", "--yes", "--force", log), 0);
    expect_text(shell("cat ~/seen pinned")->out, "a\na\na\n");
}

Test(undo_restore, writers_that_meet_a_long_copy_wait_for_it)
{
    prepare("head -c 6000000 /dev/urandom >large");

    expect_undone("", "for i in 1 2 3 4 5 6; do (: >large; : >new$i) & done; wait");
    expect_text(shell("sysgate log --json | grep -c '\"path\":[^,]*/large'")->out, "6\n");
}

Test(undo_restore, a_later_edit_is_a_conflict_until_forced_and_even_then_is_not_lost)
{
    prepare("echo a | tee edited sly gone plain");
    supervised("", "echo b | tee edited sly plain; rm gone; mkdir d; : >d/made");
    prepare("echo mine | tee edited gone d/mine; cp -p sly ~; echo c >sly; touch -r ~/sly sly");
    struct process *undo = sysgate("undo", "--yes");

    expect_status(undo, 1);
    expect_number(count_occurrences(undo->out, "conflict "), 4);
    expect_text(shell("cat edited sly gone plain; ls d")->out, "mine\nc\nmine\nb\nmade\nmine\n");
    expect_json(sysgate("undo", "--yes", "--force", "--json")->out, "changes.0.path=./d",
                "changes.0.status=conflict", "changes.1.status=done", "undo=?*");
    expect_text(shell("cat edited sly gone d/mine")->out, "a\na\na\nmine\n");
    prepare("sysgate undo --yes $(ls ~/.local/state/sysgate/runs | tail -1)");
    expect_text(shell("cat edited sly gone")->out, "mine\nc\nmine\n");
}

Test(undo_restore, runs_are_undone_from_the_latest_to_the_earliest)
{
    prepare("mkdir d; echo a | tee d/f g");
    const char *before = tree();
    supervised("", "mv d e; echo b >>e/f; mv g h; : >i");
    const char *first = log_path();

    supervised("", "rm -r e h i");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_status(sysgate("undo", "--yes", first), 0);
    expect_text(tree(), before);
    expect_contains(sysgate("undo", "--yes", first)->err, "nothing");
}

Test(undo_restore, no_symlink_is_followed_whoever_planted_it)
{
    prepare("mkdir a b; echo mine | tee a/file b/file c");
    supervised("", "rm -r a c; ln -s ~/outside a; ln -s ~/outside/file c; echo x >b/file");
    prepare("rm -r b; ln -s ~/outside b");

    sysgate("undo", "--yes", "--force");
    expect_text(read_file("~/outside/file"), SECRET);
    expect_text(shell("cat a/file c; ls ~/outside")->out, "mine\nmine\nfile\n");
}

Test(undo_restore, it_asks_first_and_refuses_a_live_run)
{
    struct process *run = start(.line = "exec sysgate run -- sh -c ': >made; echo up; read line'");

    wait_for_output(run, "up");
    expect_contains(sysgate("undo", "--yes")->err, "still going");
    expect_contains(sysgate("diff")->out, "created  ./made");
    finish(run);

    expect_contains(sysgate("undo")->err, "--yes");
    expect_status(shell("echo n | sysgate undo"), 1);
    expect_status(sysgate("undo", "--dry-run", "--yes"), 0);
    expect_true(exists("made"));
    expect_status(shell("echo y | sysgate undo"), 0);
    expect_true(!exists("made"));
    prepare("sysgate verify $(ls ~/.local/state/sysgate/runs | tail -1)");
}

/* strace kills the undo at its Nth call of one kind, for each N until it gets through. */
Test(undo_restore, an_interrupted_undo_can_be_run_again)
{
    prepare("mkdir -p a/b c; echo 1 | tee a/f a/b/g c/h k l; chmod 555 c");
    const char *before = tree();

    wrap_sysgate(""); /* strace must count the calls of sysgate itself */
    for (int step = 0; step < 6; step++) {
        supervised("", "mv a t; mv c a; mv t c; echo x | tee -a k l; rm -r c/b; : >c/n");
        struct process *cut =
            shell("strace -o /dev/null -e inject=%s:signal=KILL:when=%d sysgate undo --yes",
                  step < 3 ? "renameat2" : "sendfile", step % 3 + 1);

        expect_status(cut, 128 + SIGKILL);
        expect_status(sysgate("undo", "--yes"), 0);
        expect_text(tree(), before);
    }
}

Test(undo_restore, what_an_earlier_try_put_right_by_another_name_is_no_conflict)
{
    prepare("echo a >f; echo b >g");
    supervised("", "echo x >>f; ln f $TMPDIR; ln f $TMPDIR/h; mv $TMPDIR/f g; mv $TMPDIR/h .");

    expect_status(sysgate("undo", "--yes", "f"), 0);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cat *")->out, "a\nb\n");
}

Test(undo_restore, a_failed_command_is_reverted_on_request)
{
    write_file("f", "old");
    const char *before = tree();
    struct process *run = supervised("--revert-on-failure", "umask 777; rm f; mkdir d; exit 3");

    expect_status(run, 3);
    expect_contains(run->err, "2 changes were reverted");
    expect_text(tree(), before);
    expect_contains(sysgate("log")->out, "mkdir");
    expect_status(supervised("--revert-on-failure", "rm f"), 0);
    expect_true(!exists("f"));
}

Test(undo_restore, what_passes_a_cap_is_named_everywhere)
{
    prepare("seq 3000 | tee large linked full; echo a >small; truncate -s 1G sparse");
    struct process *run = supervised("--allow-unsaved --undo-max-file 8K --undo-max-total 20K",
                                     "echo >large; echo >small; echo >sparse; rm linked full");

    expect_contains(run->err, "not saved: too large");
    expect_contains(run->err, "not saved: the store is full");
    expect_json(sysgate("diff", "--json")->out, "changes.0.path=./full", "changes.0.not_saved=*",
                "changes.1.not_saved=too large*", "!changes.2.not_saved");

    struct process *undo = sysgate("undo", "--yes");
    expect_status(undo, 1);
    expect_contains(undo->out, "unsaved  ./large: too large");
    expect_true(!exists("linked"));
    expect_status(sysgate("undo", "--yes", "--force"), 1);
    expect_text(shell("stat -c %%s large linked small sparse")->out, "1\n13893\n2\n1073741824\n");
}

Test(undo_restore, a_store_that_cannot_be_made_or_written_is_reported_and_the_run_goes_on)
{
    prepare("seq 100000 >large; : >~/file");
    struct process *run =
        shell("trap '' XFSZ; ulimit -f 400; sysgate run --allow-unsaved -- sh -c ': >large'");

    expect_status(run, 0);
    expect_contains(run->err, "not saved: File too large");

    run = shell("XDG_STATE_HOME=~/file sysgate run --log ~/log -- touch made");
    expect_status(run, 0);
    expect_contains(run->err, "cannot all be undone: the run has no folder");
}

Test(undo_restore, a_file_that_someone_else_put_in_the_runs_new_folder_is_saved_too)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'mkdir d; : >d/its; echo up; read l; rm -r d'");

    wait_for_output(run, "up");
    write_file("d/mine", "mine");
    finish(run);

    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("ls d; cat d/mine")->out, "mine\nmine");
}
