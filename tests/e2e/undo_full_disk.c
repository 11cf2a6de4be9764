/* Undo where the disk is full: it works, it frees what the run filled, and it leaves no fragment.
 */
#include <signal.h>

#include "tests/e2e/disks.h"
#include "tests/e2e/undo.h"

DISK_SUITE(undo_full_disk);

#define FILL "cat /dev/zero >junk"
#define RESERVE "~/.local/state/sysgate/reserve"

static void expect_undone(const char *before)
{
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(tree(), before);
}

Test(undo_full_disk, a_run_that_filled_the_disk_of_the_state_folder_is_undone)
{
    work_on_disk("size=8m", true);
    write_file("f", "old");
    const char *before = tree();
    struct process *run =
        supervised("", "echo new >f; " FILL "; for i in $(seq 99); do : <f; done");

    expect_status(run, 0);
    expect_json(sysgate("diff", "--json")->out, "certain=true");

    struct process *undo = sysgate("undo", "--yes");
    expect_status(undo, 0);
    expect_contains(undo->err, "what the run wrote in 1 file");
    expect_text(tree(), before);
    expect_true(free_kilobytes() > 7000);

    /* What was small has been kept. */
    expect_contains(sysgate("undo", "--yes", "f")->out, "restore  ./f");
    expect_text(read_file("f"), "new\n");
}

Test(undo_full_disk, so_it_is_when_the_reserve_has_been_used_up)
{
    work_on_disk("size=8m", true);
    write_file("f", "old");
    const char *before = tree();

    supervised("", "echo new >f; " FILL);
    prepare("rm " RESERVE);
    fill_disk("~/other");
    expect_undone(before);
    expect_true(free_kilobytes() > 7000);
    expect_true(exists(RESERVE));
}

Test(undo_full_disk, so_it_is_when_another_program_filled_the_disk)
{
    work_on_disk("size=8m", true);
    prepare("seq 300000 >shrunk; seq 300000 >removed; mkdir d; echo a >d/f");
    const char *before = tree();

    supervised("", "echo x >shrunk; rm -r removed d; echo y >made");
    fill_disk("~/other");
    expect_undone(before);
    expect_text(shell("find . -type f -links +1")->out, "");
}

Test(undo_full_disk, so_it_is_when_small_files_filled_it_or_used_up_its_inodes)
{
    for (const char *const *disk = WORDS("size=4m", "size=64m,nr_inodes=400"); *disk; disk++) {
        work_on_disk(*disk, true);
        write_file("f", "old");
        const char *before = tree();

        supervised("", "echo new >f; mkdir d; cat /dev/zero | split -a 4 -b 4096 - d/");
        expect_json(sysgate("diff", "--json", "f")->out, "certain=true", "stopped=null");
        expect_undone(before);
        expect_true(free_kilobytes() > 1500);
    }
}

Test(undo_full_disk, a_disk_counts_as_full_if_the_undos_own_records_would_fill_it)
{
    work_on_disk("size=4m", true);
    prepare("head -c 300K /dev/zero >~/other");
    const char *before = tree();

    supervised("", "mkdir d; cat /dev/zero | split -a 4 -b 4096 - d/");
    prepare("rm ~/other");
    expect_undone(before);
    expect_true(free_kilobytes() > 1500);
}

Test(undo_full_disk, a_file_that_grew_gives_its_room_to_one_that_shrank)
{
    work_on_disk("size=4m", false);
    prepare("seq 300000 >a-shrunk; seq 1000 >b-grown");
    const char *before = tree();

    supervised("", ": >a-shrunk; cat /dev/zero >>b-grown");
    expect_undone(before);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_number(free_kilobytes(), 0);
}

Test(undo_full_disk, a_file_that_was_replaced_comes_back_where_there_is_no_room_for_both)
{
    work_on_disk("size=1m", false);
    prepare("seq 20000 >f");
    const char *before = shell("cksum f; stat -c %%y f")->out;

    supervised("", "sed -i s/1/2/ f");
    fill_disk("other");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cksum f; stat -c %%y f")->out, before);
}

Test(undo_full_disk, what_was_removed_comes_back_though_there_is_no_room_for_two_of_it)
{
    work_on_disk("size=8m", true);
    prepare("mkdir d; seq 800000 >d/data");
    const char *before = tree();

    supervised("", "rm -r d");
    const char *log = log_path();

    expect_undone(before);
    expect_contains(sysgate("undo", "--yes", log)->err, "nothing");
    expect_text(shell("stat -c %%h d/data")->out, "1\n");
}

Test(undo_full_disk, where_the_old_file_does_not_fit_the_new_one_stays_whole)
{
    work_on_disk("size=8m", false);
    prepare("seq 400000 | tee alone linked >/dev/null; ln linked twin");
    const char *before = tree();

    supervised("", "echo new | tee alone linked made");
    prepare("head -c 6500000 /dev/zero >other");
    struct process *undo = sysgate("undo", "--yes");

    expect_status(undo, 125);
    expect_contains(undo->err, "nothing was changed, as the old files do not fit: free 3.");
    expect_text(shell("cat alone linked made")->out, "new\nnew\nnew\n");
    prepare("rm other");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(strchr(tree(), '\n'), strchr(before, '\n'));
}

Test(undo_full_disk, a_restore_that_is_killed_or_refused_room_leaves_no_fragment)
{
    wrap_sysgate(""); /* strace must count the calls of sysgate itself */
    prepare("head -c 9000000 /dev/urandom >alone; cp alone linked; ln linked twin; cp alone ~/old");
    supervised("", "echo new | tee alone linked");
    const char *log = log_path();

    expect_status(
        shell("strace -o /dev/null -e inject=sendfile:signal=KILL:when=2 sysgate undo -y alone"),
        128 + SIGKILL);
    expect_text(shell("ls -A; cat alone")->out, "alone\nlinked\ntwin\nnew\n");
    expect_status(shell("trap '' XFSZ; ulimit -f 4000; sysgate undo -y --force %s", log), 1);
    expect_text(shell("ls -A; cat alone twin")->out, "alone\nlinked\ntwin\nnew\nnew\n");
    expect_status(sysgate("undo", "--yes", log), 0);
    prepare("cmp ~/old alone && cmp ~/old twin");
}

/* At each moment in turn, until the undo ends before that comes. */
static void expect_whole_or_nothing(const char *filler, const char *largest_file)
{
    keep_ptrace();
    wrap_sysgate(""); /* the filler must count the calls of sysgate itself */
    setenv("LSAN_OPTIONS", "detect_leaks=0", true); /* that needs ptrace too */
    prepare("mkdir d; seq 9000 | tee d/a d/b edited linked >/dev/null; ln linked twin");
    for (int moment = 1, status = 0; status != 99; moment += 2) {
        const char *before = tree();

        supervised("", "rm -r d; sed -i 1d edited; mv linked moved; echo >moved; seq 9 >made");

        const char *after = tree(), *log = log_path();
        status =
            shell("filler %s %d prlimit --fsize=%s sysgate undo --yes %s; s=$?; rm %s; exit $s",
                  filler, moment, largest_file, log, filler)
                ->status;
        if (status != 0 && status != 99) {
            expect_text(tree(), after);
            expect_status(sysgate("undo", "--yes", log), 0);
        }
        expect_text(tree(), before);
    }
}

Test(undo_full_disk, an_undo_is_whole_or_nothing_whenever_another_program_fills_the_disk)
{
    mount_disk("~/disk", "size=4m");
    prepare("mkdir ~/disk/project");
    expect_number(chdir(absolute("~/disk/project")), 0);
    expect_whole_or_nothing("~/disk/filler", "unlimited");
}

Test(undo_full_disk, so_it_is_when_no_one_file_may_hold_all_the_room_that_it_needs)
{
    mount_disk("~/disk", "size=4m");
    prepare("mkdir ~/disk/project");
    expect_number(chdir(absolute("~/disk/project")), 0);
    expect_whole_or_nothing("~/disk/filler", "49152");
}

Test(undo_full_disk, so_it_is_when_that_disk_holds_the_store_too)
{
    work_on_disk("size=8m", true);
    expect_whole_or_nothing("~/filler", "unlimited");
}

Test(undo_full_disk, a_file_that_could_not_be_saved_and_stays_is_no_reason_to_go_on)
{
    write_file("f", "old");
    prepare("ln f twin");
    supervised("", "mv f moved; seq 20000 >moved; touch made");
    const char *after = tree();

    expect_contains(shell("trap '' XFSZ; ulimit -f 32; sysgate undo --yes")->err, "taken back");
    expect_text(tree(), after);
}

Test(undo_full_disk, a_file_that_was_saved_with_gaps_comes_back_filled)
{
    work_on_disk("size=8m", true);
    write_file(".env", "KEY=dummy-0123456789\n");
    supervised("--secret 'env=KEY -> a.test'", "echo PORT=1 >>.env");
    fill_disk("~/other");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_status(shell("echo KEY=dummy-0123456789 | cmp - .env"), 0);
}

Test(undo_full_disk, a_log_that_would_fill_the_disk_stops_the_run_first)
{
    work_on_disk("size=4m", true);
    write_file("f", "");
    struct process *run = supervised("", "while :; do : <f; done");

    expect_status(run, 125);
    expect_contains(run->err, "its log would fill the disk");
    expect_status(sysgate("verify", log_path()), 0);
    expect_true(free_kilobytes() > 200);
}

Test(undo_full_disk, a_command_that_fails_for_a_full_disk_is_reverted)
{
    work_on_disk("size=8m", true);
    write_file("f", "old");
    const char *before = tree();
    struct process *run = supervised("--revert-on-failure", "echo new >f; " FILL);

    expect_status(run, 1);
    expect_contains(run->err, "2 changes were reverted");
    expect_text(tree(), before);
    expect_true(free_kilobytes() > 7000);
}
