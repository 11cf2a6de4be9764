/* Nothing is destroyed unsaved: all that fits is saved, and the rest is a question. */
#include <sys/stat.h>

#include "tests/e2e/asking.h"
#include "tests/e2e/disks.h"
#include "tests/e2e/mcp.h"
#include "tests/e2e/undo.h"

DISK_SUITE(undo_unsaved);

/* The store can take a small file, but not `big`. */
static void plant_big_file(void)
{
    mount_disk("~/state", "size=2m");
    setenv("XDG_STATE_HOME", absolute("~/state"), true);
    prepare("seq 500000 >big; echo a >small");
}

Test(undo_unsaved, a_file_of_any_size_is_saved_if_it_fits)
{
    prepare("head -c 270000000 /dev/zero >big; echo end >>big");

    expect_status(supervised("", "echo y >big"), 0);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("stat -c %%s big; tail -c 4 big")->out, "270000004\nend\n");
}

Test(undo_unsaved, no_way_to_destroy_a_file_that_cannot_be_saved_works_unattended)
{
    plant_big_file();
    prepare("mkdir d; ln big d/big");
    const char *before = tree();

    for (const char *const *line =
             WORDS("echo y >big", "echo y >>big", ": <>big", "call truncate big 0 | grep -x 0",
                   "rm -f big", "mv small big", "mv big $TMPDIR", "mv d $TMPDIR", "rm -rf d",
                   ": >$TMPDIR/x; call renameat2 AT_FDCWD $TMPDIR/x AT_FDCWD big 2 | grep -x 0");
         *line; line++) {
        struct process *run = supervised("", "%s", *line);

        expect_true(run->status != 0);
        expect_contains(run->err, "undo cannot save it: the store's disk is full; "
                                  "to permit it: --allow-unsaved");
        expect_record("verdict=deny", "rule=sysgate:unsaved", "error=EACCES");
        expect_text(sysgate("diff")->out, "");
        expect_text(tree(), before);
    }
    expect_status(supervised("", "mv big moved; chmod 600 moved; cat moved >/dev/null; : >small"),
                  0);
}

Test(undo_unsaved, a_cap_makes_a_question_too)
{
    prepare("seq 3000 >f");

    expect_contains(supervised("--undo-max-file 1K", ": >f")->err, "too large (--undo-max-file)");
    expect_contains(supervised("--undo-max-total 8K", "rm f")->err, "full (--undo-max-total)");
    expect_text(shell("tail -1 f")->out, "3000\n");
}

Test(undo_unsaved, an_answer_decides_it_and_for_that_file_alone)
{
    plant_big_file();
    prepare("cp big other");
    struct process *run = start_asking("", "echo y >big; echo z >big; rm other");

    expect_json(question(1), "kind=write", "subject=./big", "rule=sysgate:unsaved");
    reply(1, "allow", "once");
    expect_json(question(2), "kind=delete", "subject=./other");
    reply(2, "deny", "once");
    expect_contains(finish(run)->err, "undo cannot bring these back");
    expect_text(shell("cat big; tail -1 other")->out, "z\n500000\n");
}

Test(undo_unsaved, a_person_is_told_why_they_are_asked)
{
    plant_big_file();
    struct process *run = start(.line = "exec sysgate run -- rm big", .terminal = true);

    wait_for_output(run, "[k] kill");
    expect_contains(run->out, "undo cannot save it first");
    expect_lacks(run->out, "always");
}

Test(undo_unsaved, what_was_not_saved_is_named_in_the_result_the_report_and_over_mcp)
{
    plant_big_file();
    prepare("cp big second; cp big third");

    expect_status(supervised("--allow-unsaved --result ~/result", "echo y >big; : >small"), 0);
    expect_json(read_file("~/result"), "not_saved.0.path=./big", "not_saved.0.reason=*is full",
                "not_saved_count=1");
    expect_record("op=end", "not_saved.0.path=./big");
    expect_contains(sysgate("report")->out, "destroyed what undo had not saved: ./big");

    expect_status(sysgate("observe", "--", "rm", "second"), 0);
    expect_json(sysgate("report", "--json")->out, "findings.0.kind=not-saved");

    mcp_open("");
    expect_json(mcp_call("run", "'command':'rm third'"),
                TEXT("*delete ./third*to permit it: --allow-unsaved*"));
    mcp_open("--allow-unsaved");
    expect_json(mcp_call("run", "'command':'rm third'"), DATA("not_saved.0.path=./third"),
                TEXT("*undo cannot bring these back:\n- ./third: *"));
}

Test(undo_unsaved, a_run_with_no_store_may_destroy_only_what_it_made)
{
    prepare("echo old >f; : >~/file");
    struct process *run =
        shell("XDG_STATE_HOME=~/file sysgate run --log ~/log --result ~/result -- "
              "sh -c 'sleep 0.02; echo a >own; echo b >own; rm own f'");

    expect_contains(run->err, "denied delete ./f");
    expect_text(shell("cat *")->out, "old\n");
    expect_json(read_file("~/result"), "saving_stopped=the run has no folder*");
}

#define OTHERS "--allow \"write=$TMPDIR\" --allow \"read=$TMPDIR\""

static void expect_to_go_back(void)
{
    prepare("cd $TMPDIR; mkdir -p d/e; echo only | tee only d/e/f; echo over >over");
    write_file("old", "old");
    const char *before = tree();

    expect_status(supervised(OTHERS, "set -e; cd $TMPDIR; echo own >own; mv own mine; "
                                     "mv only d mine $WORKSPACE; mv over $WORKSPACE/old; "
                                     "cd $WORKSPACE; echo more | tee -a only d/e/f"),
                  0);
    const char *after = tree(), *patch = sysgate("diff", "--patch")->out;

    expect_contains(patch, "--- /dev/null\n+++ b/only\n@@ -0,0 +1,2 @@\n+only\n+more\n");
    expect_contains(patch, "--- /dev/null\n+++ b/d/e/f\n");
    for (int undos = 0; undos < 3; undos++) {
        expect_status(sysgate("undo", "--yes"), 0);
        expect_text(tree(), undos == 1 ? after : before);
    }
    expect_text(shell("cd $TMPDIR; ls; cat only d/e/f over")->out,
                "d\nonly\nover\nonly\nonly\nover\n");
}

Test(undo_unsaved, a_file_that_was_moved_in_from_a_temp_folder_goes_back)
{
    expect_to_go_back();
}

Test(undo_unsaved, so_it_does_when_that_is_another_file_system)
{
    mount_disk(folders.temporary, "size=1m");
    expect_to_go_back();
}
