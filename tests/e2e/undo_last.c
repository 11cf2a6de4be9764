/* Which run diff and undo take when none is named. */
#include "tests/e2e/undo.h"

UNDO_SUITE(undo_last);

Test(undo_last, it_is_this_projects_run_and_not_a_later_one_elsewhere)
{
    prepare("mkdir -p a/.git a/src b c; echo old | tee a/f b/f");
    prepare(
        "cd a; sysgate run -- sh -c 'echo new >f'; cd ../b; sysgate run -- sh -c 'echo new >f'");
    struct process *stranger = shell("cd c; sysgate undo --yes");

    expect_status(stranger, 125);
    expect_contains(stranger->err, formatted("no runs in the project %s/c;", folders.workspace));
    prepare("cd a/src; sysgate undo --yes");
    expect_text(shell("cat a/f b/f")->out, "old\nnew\n");
}

Test(undo_last, runs_that_changed_nothing_are_passed_over)
{
    write_file("f", "old");
    supervised("", "echo new >f");
    supervised("", "cat f");
    supervised("", ": >>f; : >brief; rm brief");

    expect_contains(sysgate("diff", "last")->out, "changed  ./f");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file("f"), "old");
}

Test(undo_last, a_run_that_holds_something_is_not_passed_over)
{
    supervised("", ": >made");
    supervised("", "echo x > .envrc");
    const char *holder = log_path();
    supervised("", "true");

    expect_contains(holder, json_member(parse_json(sysgate("diff", "--json")->out), "run"));
    expect_status(sysgate("apply", "--yes"), 0);
    expect_lacks(holder, json_member(parse_json(sysgate("diff", "--json")->out), "run"));
}

Test(undo_last, it_is_found_without_its_log_and_from_a_folder_that_it_removed)
{
    write_file("gone/f", "old");
    prepare("cd gone; sysgate observe --log ~/log -- rm -r $PWD; rm ~/log; sysgate undo --yes");

    expect_text(read_file("gone/f"), "old");
}

Test(undo_last, the_list_of_runs_shows_where_each_ran)
{
    prepare("mkdir -p a-rather-long-name/app; cd a-rather-long-name/app; sysgate run -- true");

    expect_contains(sysgate("runs")->out, "  ~/project/a-rather-long-name/app  true\n");
    expect_contains(finish(start(.line = "sysgate runs", .terminal = true))->out,
                    "  ...her-long-name/app  true");
}
