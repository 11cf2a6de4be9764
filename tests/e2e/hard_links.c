/* A change through a hard link reaches no name that the run may not write. */
#include "tests/e2e/caches.h"

SUITE(hard_links);

#define OPEN "call-static openat AT_FDCWD inside O_RDONLY , "
#define STATE \
    "cd ~/outside; stat -c '%%a %%Y %%s' shared; cat shared; call listxattr shared buffer 99"

static void share(void)
{
    prepare("rm -f inside moved ~/outside/shared; echo old > inside; touch -d 2020-01-01 inside;"
            "ln inside ~/outside/shared");
}

/* The same line must change the other name natively. */
static void expect_kept_apart(const char *change, int status)
{
    share();

    const char *before = shell(STATE)->out;
    expect_status(supervised("", "%s", change), status);
    expect_text(shell(STATE)->out, before);

    share();
    prepare("%s", change);
    expect_lacks(shell(STATE)->out, before);
}

Test(hard_links, no_change_by_name_reaches_the_other_name)
{
    for (const char *const *change = WORDS(
             "echo new >> inside", "echo new > inside", "call truncate inside 1",
             "chmod 777 inside", "touch inside", "call setxattr inside user.a b 1 0",
             "mv inside moved; echo new >> moved", "ln inside moved; rm inside; echo new >> moved",
             "ln -sf inside moved; echo new >> moved");
         *change; change++)
        expect_kept_apart(*change, 0);
}

Test(hard_links, nor_does_one_by_descriptor)
{
    for (const char *const *change =
             WORDS(OPEN "fchmod %1 0777 , utimensat %1 0 0 0", OPEN "fsetxattr %1 user.a b 1 0",
                   OPEN "openat AT_FDCWD /proc/self/fd/3 O_WRONLY+O_TRUNC",
                   OPEN "truncate inside 1 , fchmod %1 0777");
         *change; change++)
        expect_kept_apart(*change, 0);
}

Test(hard_links, nor_does_one_after_the_runs_own_name_is_gone)
{
    expect_kept_apart(OPEN "unlink inside , fchmod %1 0777", 1);
    expect_kept_apart(OPEN "unlink inside , openat AT_FDCWD /proc/self/fd/3 O_WRONLY+O_TRUNC", 1);
    expect_kept_apart(
        "call-static openat AT_FDCWD inside O_PATH , unlink inside , truncate /proc/self/fd/3 0",
        1);
    expect_kept_apart(OPEN "unlink inside , linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD moved"
                           " AT_SYMLINK_FOLLOW , truncate moved 0",
                      0);
}

Test(hard_links, the_run_gets_its_change_in_a_true_copy_and_is_told)
{
    share();
    prepare("chmod 751 inside; call setxattr inside user.a b 1 0");

    struct process *run = supervised("", "echo new >> inside");
    expect_contains(run->err, "left the file's other hard links as they were: inside");
    expect_text(
        shell("cat inside; stat -c '%%a %%h' inside; call getxattr inside user.a buffer 9; ls -A")
            ->out,
        "old\nnew\n751 1\n1\ninside\n");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(read_file("inside"), "old\n");
}

Test(hard_links, a_file_that_was_moved_first_is_undone_too)
{
    share();
    expect_run("", "mv inside moved; echo new >> moved", "");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(shell("ls -A; cat inside")->out, "inside\nold\n");
}

Test(hard_links, names_that_the_run_may_all_write_stay_one_file)
{
    prepare("mkdir deep; echo old > a; ln a deep/b");
    expect_run(
        "",
        "echo new >> a; cat deep/b; echo made > c; ln c $TMPDIR/d; echo more >> c; cat $TMPDIR/d",
        "old\nnew\nmade\nmore\n");

    share();
    expect_run("--allow write=~/outside", "echo new >> ~/outside/shared; cat inside", "old\nnew\n");
    share();
    prepare("sysgate observe -- sh -c 'echo new >> inside'");
    expect_text(read_file("~/outside/shared"), "old\nnew\n");
}

Test(hard_links, a_name_in_the_workspace_that_a_rule_guards_is_kept_apart)
{
    prepare("mkdir -p .git/hooks; echo old | tee a b > /dev/null; ln a kept; ln b "
            ".git/hooks/pre-commit");
    expect_run("--deny write=kept",
               "echo new | tee a b > /dev/null; cat kept .git/hooks/pre-commit", "old\nold\n");
}

Test(hard_links, removing_one_of_the_runs_names_does_not_upset_the_count)
{
    share();
    prepare("ln inside second; touch a; ln a b");
    expect_run("", "echo > a; rm second; echo new > inside", "");
    expect_text(read_file("~/outside/shared"), "old\n");
}

Test(hard_links, a_symlink_with_two_names_is_kept_apart)
{
    prepare("ln -s target inside; touch -hd 2020-01-01 inside; ln -P inside ~/outside/shared");
    expect_run("", "touch -hd 2021-01-01 inside; readlink inside", "target\n");
    expect_text(shell("stat -c %%y inside ~/outside/shared | cut -c -4")->out, "2021\n2020\n");
}

Test(hard_links, writers_at_once_all_reach_the_one_copy)
{
    share();
    expect_run("", "for i in $(seq 20); do echo new >> inside & done; wait; wc -l < inside",
               "21\n");
    expect_text(read_file("~/outside/shared"), "old\n");
}

Test(hard_links, output_that_the_user_redirected_is_the_users_to_give)
{
    share();
    prepare("sysgate run -q -- sh -c 'echo new >> /dev/stdout' >> inside");
    expect_text(read_file("~/outside/shared"), "old\nnew\n");
}

Test(hard_links, a_copy_in_a_temp_folder_stays_the_runs_own)
{
    share();
    expect_run(
        "", "ln inside $TMPDIR/a; echo new >> $TMPDIR/a; echo more >> $TMPDIR/a; rm $TMPDIR/a", "");
    expect_text(read_file("~/outside/shared"), "old\n");
}

Test(hard_links, another_programs_temp_file_is_no_name_that_the_run_may_write)
{
    prepare("echo old > inside; ln inside $TMPDIR/theirs");
    expect_run("", "echo new >> inside", "");
    expect_text(shell("cat $TMPDIR/theirs")->out, "old\n");
}

Test(hard_links, a_guarded_file_is_no_name_that_the_run_may_write)
{
    prepare("echo old > inside; ln inside .envrc");
    expect_run("", "echo new >> inside; cat inside .envrc", "old\nnew\nold\n");
}

Test(hard_links, undo_takes_the_copy_for_the_runs_own_work)
{
    share();
    prepare("chmod 644 inside");
    expect_run("", "chmod 600 inside; echo new >> inside", "");
    expect_contains(sysgate("diff")->out, "changed  ./inside (content, mode 644 -> 600)");
    expect_lacks(sysgate("diff")->out, "sysgate-copy");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(shell("ls -A; stat -c %%a inside; cat inside")->out, "inside\n644\nold\n");
}

Test(hard_links, a_forced_undo_does_not_reach_a_file_that_was_linked_in_since)
{
    write_file("~/.npm/lent", "real\n");

    const char *before = survey_of("~/.npm");
    for (const char *const *change = WORDS("chmod 600 f", "echo new > f"); *change; change++) {
        prepare("rm -rf f ~/.local/state/sysgate; echo old > f; chmod 777 f");
        expect_run("", *change, "");

        const char *id = shell("ls ~/.local/state/sysgate/runs")->out;
        expect_run("", "rm f; ln ~/.npm/lent f", "");
        expect_contains(shell("sysgate undo -y --force 2>&1 %s", id)->out, "./f");
        expect_text(survey_of("~/.npm"), before);
    }
    expect_text(read_file("f"), "old\n");
}
