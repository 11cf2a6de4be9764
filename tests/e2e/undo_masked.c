/* The store has a masked file whole, unless its secrets are bound. No view may show them. */
#include <signal.h>

#include "tests/e2e/harness.h"

SUITE(undo_masked);

#define VALUE "plaindummyvalue"
#define LATEST "$(ls ~/.local/state/sysgate/runs | tail -n 1)"

static void expect_no_view_shows_it(const char *run)
{
    struct process *views = shell("set -e; run=%s; sysgate diff -p --all $run; "
                                  "sysgate diff -p --json $run .npmrc; "
                                  "sysgate report --json $run; sysgate report --html ~/page $run; "
                                  "cat ~/page; sysgate log --json $run; "
                                  "sysgate undo --dry-run --json $run || true",
                                  run);

    expect_status(views, 0);
    expect_contains(views->out, ".npmrc");
    expect_lacks(formatted("%s%s", views->out, views->err), VALUE);
}

Test(undo_masked, no_view_of_a_run_or_of_its_undo_shows_the_values)
{
    write_file(".env", "KEY=" VALUE "\n");
    write_file("app.env", "KEY=" VALUE "\n");
    write_file(".npmrc", "//a.test/:_authToken=" VALUE "\n");
    for (const char *const *way = WORDS("run", "observe", "run --steps", "run --session s"); *way;
         way++) {
        prepare("sysgate %s -- sh -c 'echo A=1 | tee -a .env app.env; rm .npmrc; true'", *way);
        expect_status(shell("grep -rq " VALUE " ~/.local/state/sysgate/runs/" LATEST "/undo"), 0);
        expect_no_view_shows_it(LATEST);
        prepare("sysgate undo --yes " LATEST);
        expect_no_view_shows_it(LATEST);
    }
    expect_no_view_shows_it("session:s");
    expect_lacks(sysgate("diff", "-p", "--step", "1", "session:s")->out, VALUE);
    for (const char *const *start = WORDS("", "XDG_STATE_HOME=~/other"); *start; start++)
        expect_lacks(shell("%s sysgate run --allow read=~ -- grep -rh KEY= ~/.local", *start)->out,
                     VALUE);
}

Test(undo_masked, nor_of_a_forced_undo_over_a_credential_that_you_added)
{
    supervised("", "echo fund=false >.npmrc");
    prepare("echo //a.test/:_authToken=" VALUE " >>.npmrc; sysgate undo --yes --force");
    expect_no_view_shows_it(LATEST);
}

Test(undo_masked, nor_of_a_run_that_crashed_before_you_added_one)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'echo fund=false >.npmrc; cat .npmrc; read x'");

    wait_for_output(run, "fund");
    kill(run->pid, SIGKILL);
    finish(run);
    prepare("echo //a.test/:_authToken=" VALUE " >>.npmrc");
    expect_lacks(sysgate("diff", "-p")->out, VALUE);
    expect_contains(sysgate("diff", "-p")->out, ".npmrc: its patch could show a secret");
}
