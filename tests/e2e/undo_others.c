/* What another program or run wrote is never taken for the run's, and stops the whole undo. */
#include <signal.h>

#include "tests/e2e/undo.h"

UNDO_SUITE(undo_others);

static void expect_refused(const char *obstacle)
{
    const char *before = tree();
    struct process *undo = sysgate("undo", "--yes");

    expect_status(undo, 1);
    expect_contains(undo->out, obstacle);
    expect_contains(undo->err, "nothing was changed");
    expect_text(tree(), before);
}

Test(undo_others, one_conflict_stops_all_and_the_message_says_how_to_go_on)
{
    prepare("echo old | tee a b");
    supervised("", "echo new | tee a b");
    prepare("echo mine >>b");
    struct process *undo = sysgate("undo", "--yes");

    expect_text(undo->out, "conflict ./b: it has changed since the run\n");
    expect_contains(undo->err,
                    formatted(" in %s: sh -c 'echo new | tee a b'\n", folders.workspace));
    expect_contains(undo->err, " PATH...\n");
    expect_contains(undo->err, "sysgate undo --force ");
    expect_contains(sysgate("undo", "--dry-run")->out, "restore  ./a\nconflict ./b");
    expect_json(sysgate("undo", "--yes", "--json")->out, "undo=null", "changes.0.status=due",
                formatted("workspace=%s", folders.workspace), "command=sh -c *");
    expect_text(shell("cat a b")->out, "new\nnew\nmine\n");
    expect_status(sysgate("undo", "--yes", "a"), 0);
    expect_text(shell("cat a b")->out, "old\nnew\nmine\n");
}

Test(undo_others, so_does_an_edit_that_is_made_while_the_question_stands)
{
    supervised("", "echo new | tee a b");
    struct process *undo = start(.line = "exec sysgate undo");

    wait_for_output(undo, "[y/N]");
    prepare("echo mine >>b");
    type_text(undo, "y\n");
    expect_status(finish(undo), 1);
    expect_text(shell("cat a b")->out, "new\nnew\nmine\n");
}

Test(undo_others, every_way_of_writing_during_the_run_is_a_conflict_and_not_the_runs)
{
    static const char *const ways[][3] = {
        {"echo new >f", "echo mine >>f", ":"},
        {"echo new >f", "echo mine >>f", "echo more >>f"},
        {"echo new >f", "echo mine >g; mv g f", ":"},
        {"echo new >f", "echo mine >g; mv g f", "chmod 600 f"},
        {"echo new >f", "ln f ~/other; echo mine >>~/other; rm ~/other", ":"},
        {"echo new >f", "chmod 700 f", ":"},
        {"echo new >f", "rm f", ":"},
        {"echo new >f", "sysgate run -- sh -c 'echo mine >>f'", ":"},
        {"exec 3>>f", "echo mine >>f", "echo new >&3"},
        {"exec 3>f", "echo mine >g; mv g f", "touch - >&3"},
        {"exec 3>f; touch - >&3", "echo mine >>f", "touch - >&3"},
        {"rm f", "echo mine >f", ":"},
        {"chmod 600 f", "echo mine >>f", ":"},
        {"echo new >g", "echo mine >>g", "mv g f"},
        {"echo new >$TMPDIR/g; mv $TMPDIR/g f", "echo mine >>f", ":"},
        {"ln -sf new f", "ln -sf mine f", ":"},
    };

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        prepare("rm -rf f ~/.local/state; echo old >f");
        with_interlude("", formatted("%s" INTERLUDE "%s", ways[i][0], ways[i][2]), ways[i][1]);
        prepare("cd ~/.local/state/sysgate/runs; rm -rf $(ls | tail -n +2)");

        expect_json(sysgate("diff", "--json")->out, "changes.0.path=./f",
                    "changes.0.shared=another program *", "!changes.0.exe");
        expect_lacks(sysgate("diff", "--patch")->out, "mine");
        expect_refused("conflict ./f: another program ");
        expect_status(sysgate("undo", "--yes", "--force"), 0);
        expect_text(shell("head -1 f; stat -c %%a f")->out, "old\n644\n");
    }
}

Test(undo_others, what_another_wrote_to_the_runs_file_is_saved_before_the_run_removes_it)
{
    static const char *const ways[][2] = {
        {"echo mine >>d/f", "rm d/f"},
        {"echo mine >>d/f", "rm -r d"},
        {"echo mine >>d/f", "gzip d/f"},
        {"echo mine >>d/f", "mv d $TMPDIR"},
        {"echo mine >>d/f", "sed -i s/new/newer/ d/f; mv d/f g"},
        {"sed -i '$a mine' d/f", "echo other >g; mv g d/f"},
    };

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        prepare("rm -rf d");
        with_interlude("", formatted("mkdir d; echo new >d/f" INTERLUDE "%s", ways[i][1]),
                       ways[i][0]);

        expect_refused("conflict ./d/f: another program ");
        expect_status(sysgate("undo", "--yes", "--force"), 0);
        expect_text(shell("find . -type f; cat d/f")->out, "./d/f\nnew\nmine\n");
    }
}

Test(undo_others, but_a_journal_is_not_brought_back_without_its_database)
{
    with_interlude("", ": >made; echo new >db-wal" INTERLUDE "rm db-wal", "echo mine >>db-wal");

    expect_text(sysgate("undo", "--yes", "--force")->out, "remove   ./made\n");
}

Test(undo_others, a_backup_by_hard_links_is_no_conflict_and_keeps_its_content)
{
    prepare("echo old | tee written replaced moved");
    const char *before = tree();

    supervised("", "echo new | tee written made; sed -i s/old/new/ replaced; mv moved there");
    prepare("cp -al . ~/backup");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cd ~/backup; cat made replaced written; rm -r $PWD")->out,
                "new\nnew\nnew\n");
    expect_text(tree(), before);

    supervised("", "echo new >written");
    prepare("ln written ~/link; echo mine >>written");
    expect_refused("conflict ./written: it has changed since the run");
    expect_status(sysgate("undo", "--yes", "--force"), 0);
    expect_text(shell("cat written ~/link")->out, "old\nnew\nmine\n");
}

Test(undo_others, so_it_is_among_more_files_than_can_be_watched)
{
    with_interlude("", "for i in $(seq 4300); do echo >$i; done" INTERLUDE,
                   "echo mine | tee -a 1 4300");

    expect_text(shell("sysgate diff | grep alone | cut -d' ' -f3")->out, "./1\n./4300\n");
}

Test(undo_others, a_file_that_the_run_only_opened_is_no_change_whoever_writes_it)
{
    prepare("sqlite3 db 'create table t (x)'; touch -d yesterday db");
    with_interlude("", "sqlite3 db 'select 1 from t'; : >made" INTERLUDE,
                   "sqlite3 db 'insert into t values (7)'");

    expect_lacks(sysgate("diff")->out, "db");
    expect_text(sysgate("undo", "--yes")->out, "remove   ./made\n");
    expect_text(shell("sqlite3 db 'select x from t'")->out, "7\n");
}

Test(undo_others, if_the_run_then_changes_it_it_goes_back_to_what_the_other_left)
{
    prepare("echo old >opened; touch -d yesterday opened");
    with_interlude("", ": >>opened; : >brief; rm brief" INTERLUDE "echo new | tee opened brief",
                   "echo mine | tee -a opened brief");

    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cat opened brief")->out, "old\nmine\nmine\n");
}

Test(undo_others, reading_and_working_beside_the_run_are_no_conflict)
{
    write_file("f", "old");
    with_interlude("", "exec 3>f; echo new >&3; : >lock; rm lock; : >gone" INTERLUDE "echo x >&3",
                   "cat f; cp f beside; echo mine >lock; rm gone");

    expect_text(sysgate("undo", "--yes")->out, "restore  ./f\n");
    expect_text(shell("cat f beside lock")->out, "oldnew\nmine\n");
}

Test(undo_others, nor_is_the_runs_own_change_by_way_of_a_name_that_it_has_removed)
{
    prepare("echo old | tee moded cut");
    supervised("", "python3 -c 'import os\n"
                   "for name, change in (\"moded\", os.chmod), (\"cut\", os.truncate):\n"
                   "    os.link(name, \"other\"); fd = os.open(\"other\", os.O_PATH)\n"
                   "    os.unlink(\"other\"); change(f\"/proc/self/fd/{fd}\", 0o700)'");

    expect_text(sysgate("undo", "--yes")->out, "restore  ./cut\nrestore  ./moded\n");
}

Test(undo_others, nor_is_one_to_a_symlink_or_fifo_by_another_name_in_a_temp_folder)
{
    expect_status(supervised("", "ln -s x link; mkfifo fifo; ln -P link fifo $TMPDIR; "
                                 "touch -h -d yesterday $TMPDIR/link; chmod 600 $TMPDIR/fifo"),
                  0);

    expect_text(sysgate("undo", "--yes")->out, "remove   ./fifo\nremove   ./link\n");
}

Test(undo_others, nor_are_its_changes_to_a_file_that_it_is_just_making)
{
    supervised("", "python3 -c 'import os\n"
                   "role = bool(os.fork()) + 2 * bool(os.fork())\n"
                   "for name in map(str, range(500)):\n"
                   "    while role and not os.path.exists(name): os.sched_yield()\n"
                   "    if role == 0: os.close(os.open(name, os.O_CREAT | os.O_WRONLY))\n"
                   "    elif role == 1: os.truncate(name, 9)\n"
                   "    else: os.chmod(name, 0o600)'");

    expect_lacks(sysgate("diff")->out, "alone");
}

static struct process *hold_open(const char *line)
{
    struct process *holder = start(.line = formatted("%s; echo holding; read line", line));

    wait_for_output(holder, "holding");
    return holder;
}

Test(undo_others, a_file_that_a_live_process_has_open_for_writing_is_a_conflict)
{
    wrap_sysgate(""); /* root without capabilities cannot name a holder that has them */
    prepare("echo old | tee written read");
    supervised("", "echo new | tee written read");
    hold_open("exec 3<read");
    struct process *writer = hold_open("exec 3>>written");

    expect_refused(formatted("conflict ./written: sh[%d] has it open for writing\n", writer->pid));
    finish(writer);
    expect_status(sysgate("undo", "--yes"), 0);
}

/* A descriptor that is on its way through a socket is in no process's table. */
Test(undo_others, so_is_one_whose_writer_cannot_be_named)
{
    prepare("echo old > written");
    supervised("", "echo new > written");
    write_file("~/send.py", "import os, socket, sys\n"
                            "pair, fd = socket.socketpair(), os.open('written', os.O_WRONLY)\n"
                            "socket.send_fds(pair[0], [b'x'], [fd])\n"
                            "os.close(fd)\n"
                            "print('holding', flush=True)\n"
                            "sys.stdin.read()\n");
    struct process *writer = start(.line = "exec /usr/bin/python3 ~/send.py");

    wait_for_output(writer, "holding");
    expect_refused("conflict ./written: a process has it open for writing\n");
    finish(writer);
    expect_status(sysgate("undo", "--yes"), 0);
}

Test(undo_others, so_is_one_that_it_had_open_when_the_run_ended)
{
    struct process *writer = hold_open("exec 3>>f");

    supervised("", "echo new >>f");
    finish(writer);
    expect_refused("conflict ./f: another program had it open for writing when the run ended");
}

Test(undo_others, so_is_one_that_could_not_be_watched)
{
    wrap_sysgate("outer no-inotify");
    expect_status(supervised("", "echo new >f"), 0);

    expect_refused("conflict ./f: sysgate could not watch it for other writers");
    expect_status(sysgate("undo", "--yes", "--force"), 0);
}

Test(undo_others, after_a_crash_what_is_newer_than_the_run_is_a_conflict)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'echo new | tee a b; echo waiting; read line'");

    wait_for_output(run, "waiting");
    kill(run->pid, SIGKILL);
    finish(run);
    expect_status(sysgate("undo", "--dry-run"), 0);
    prepare("until find b -newer ~/.local/state/sysgate/runs/*/undo/journal.jsonl | grep -q b; "
            "do echo mine >b; done");

    expect_refused("conflict ./b: it has changed since the last sign of the run");
    expect_status(sysgate("undo", "--yes", "a"), 0);
    expect_text(shell("cat *")->out, "mine\n");
}

Test(undo_others, a_failed_command_is_reverted_whole_or_not_at_all)
{
    struct process *run = with_interlude("--quiet --revert-on-failure --result ~/result",
                                         "echo new | tee a b" INTERLUDE "exit 3", "echo mine >>b");

    expect_status(run, 3);
    expect_contains(run->err, "nothing was reverted");
    expect_contains(run->err, "conflict ./b: another program ");
    expect_json(read_file("~/result"), "!reverts");
    expect_text(shell("cat a b")->out, "new\nnew\nmine\n");
}

/* It must count the calls of sysgate itself, and the leak checker cannot work under it. */
static void allow_strace(void)
{
    wrap_sysgate("");
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
}

/* strace makes the undo's Nth call of one kind fail, for each N until it gets through. */
Test(undo_others, an_undo_that_fails_half_way_takes_back_what_it_did)
{
    prepare("mkdir -p a/b c; echo 1 | tee a/f a/b/g c/h k; ln k l");
    const char *before = tree();

    allow_strace();
    supervised("", "mv a t; mv c a; mv t c; echo x >>k; rm -r c/b; mkdir n; echo 2 >n/m; "
                   "sed -i s/1/3/ c/f");
    const char *after = tree();

    for (const char *const *call = WORDS("renameat2:when=1", "renameat2:when=3", "renameat:when=1",
                                         "renameat:when=2", "unlinkat:when=1", "mkdirat:when=1");
         *call; call++) {
        struct process *undo =
            shell("strace -o /dev/null -e inject=%s:error=EIO sysgate undo -y", *call);

        expect_status(undo, 1);
        expect_contains(undo->out, "failed   ");
        expect_contains(undo->err, "nothing was changed");
        expect_text(tree(), after);
    }
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(tree(), before);
}

/* The limit is on each file's size, which only the undo's own journal and log reach. */
Test(undo_others, an_undo_that_cannot_keep_its_journal_is_still_whole_or_does_nothing)
{
    static const char cramped[] = "trap '' XFSZ; ulimit -f 16; sysgate undo --yes";

    prepare("mkdir d; seq 400 | (cd d; xargs touch); echo old >z");
    const char *before = tree();

    supervised("", "rm -r d; echo new >z");
    expect_status(shell("%s", cramped), 0);
    expect_text(tree(), before);

    supervised("", "rm -r d z; echo new >z");
    prepare("echo mine >>z");
    expect_contains(shell("%s --force", cramped)->out, "failed   ./z: what is there now could not");
    expect_text(read_file("z"), "new\nmine\n");
}

Test(undo_others, one_that_may_not_write_so_large_a_file_does_not_begin)
{
    prepare("seq 9000 >large");
    supervised("", ": >made; : >large");
    struct process *undo = shell("ulimit -f 16; sysgate undo --yes");

    expect_status(undo, 125);
    expect_contains(undo->err, "/large is larger than \"ulimit -f\" allows");
    expect_true(exists("made"));
}

Test(undo_others, nor_does_one_that_cannot_make_its_store_take_any_step)
{
    prepare("echo old | tee gone moved changed");
    allow_strace();
    supervised("", "rm gone; mv moved away; echo new >changed");
    const char *after = tree();
    struct process *undo = shell("strace -o /dev/null -e inject=chmod:error=EIO sysgate undo -y");

    expect_status(undo, 1);
    expect_contains(undo->err, "nothing was changed");
    expect_text(tree(), after);
}

Test(undo_others, an_undo_outlasts_a_first_signal)
{
    prepare("echo old | tee a b c");
    allow_strace();
    supervised("", "rm a b c");
    struct process *undo =
        shell("strace -o /dev/null -e inject=renameat:signal=TERM:when=1 sysgate undo --yes");

    expect_contains(undo->err, "finishing");
    expect_text(shell("cat a b c")->out, "old\nold\nold\n");
}
