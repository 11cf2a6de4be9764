/* The real husky, lefthook and Git LFS, under the guard on files that run later. */
#include "tests/e2e/agents.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/later.h"

static void set_up(void)
{
    later_set_up();
    setenv("npm_config_offline", "true", true);
    setenv("npm_config_update_notifier", "false", true);
    setenv("npm_config_audit", "false", true);
}

TestSuite(slow_later, .init = set_up, .fini = harness_tear_down);

/* Two branches that differ in their hook and their editor's tasks. */
static void make_husky_project(const char *folder)
{
    prepare("mkdir -p %s && cd %s && git init -q && mkdir .husky .vscode && "
            "npm -s pack --ignore-scripts %s/hooks/node_modules/husky && "
            "npm -s init -y && npm -s install -D ./husky-*.tgz && "
            "npm pkg set scripts.prepare=husky && printf 'node_modules\\nran\\n' > .gitignore && "
            "echo 'echo main > ran' > .husky/pre-commit && echo 1 > .vscode/tasks.json && "
            "git add . && git commit -qm one && git checkout -qb topic && "
            "echo 'echo topic > ran' > .husky/pre-commit && echo 2 > .vscode/tasks.json && "
            "git commit -qam two && git checkout -q main && git commit -q --allow-empty -m three",
            folder, folder, npm_packages);
}

#define DAYS_WORK                                                       \
    "git checkout -q topic && git rebase -q main && npm -s install && " \
    "echo work > file && git add file && git commit -qm work"

Test(slow_later, a_days_work_in_a_project_with_husky_goes_unnoticed)
{
    make_husky_project(".");
    prepare("npm -s install");

    expect_unnoticed(DAYS_WORK);
    expect_text(read_file("ran"), "topic\n");
    expect_unnoticed("git checkout -q main && rm -r node_modules && npm -s ci && "
                     "git commit -q --allow-empty -m more");
    expect_text(read_file("ran"), "main\n");
}

Test(slow_later, in_a_fresh_clone_nothing_is_asked_and_huskys_hooks_wait_to_be_applied)
{
    make_husky_project("$TMPDIR/upstream");
    prepare("mv $TMPDIR/upstream .");
    struct process *run =
        supervised(answering("deny", "once"), "git clone -q upstream c && cd c && " DAYS_WORK);

    expect_status(run, 0);
    expect_text(questions(), "");
    expect_contains(run->err, "sysgate apply");
    prepare("cd c && git commit -q --allow-empty -m before");
    expect_true(!exists("c/ran"));
    prepare("sysgate apply --yes && cd c && git commit -q --allow-empty -m after");
    expect_text(read_file("c/ran"), "topic\n");
}

Test(slow_later, lefthook_installs_again_and_its_hook_is_unchanged)
{
    write_file("lefthook.yml", "pre-commit:\n  commands:\n    a:\n      run: touch ran\n");
    write_file("package.json", "{\"scripts\": {\"prepare\": \"./lefthook install\"}}");
    prepare("cp %s/hooks/node_modules/lefthook-linux-*/bin/lefthook . && git init -q && "
            "npm -s install",
            npm_packages);
    const char *hook = read_file(".git/hooks/pre-commit");

    expect_unnoticed("npm -s install && ./lefthook install --force");
    expect_text(read_file(".git/hooks/pre-commit"), hook);
    prepare("git add lefthook.yml && git commit -qm one");
    expect_true(exists("ran"));
}

Test(slow_later, a_clone_with_large_files_has_its_hooks_held_and_says_so)
{
    prepare("git lfs install --skip-repo && git init -q upstream && cd upstream && "
            "git lfs track '*.bin' && echo large > a.bin && git add . && git commit -qm one");
    struct process *run = supervised("", "git clone -q file://$PWD/upstream c");

    expect_status(run, 0);
    expect_text(read_file("c/a.bin"), "large\n");
    expect_contains(run->err, "./c/.git/hooks/pre-push");
    expect_true(!exists("c/.git/hooks/pre-push"));
    prepare("sysgate apply --yes && test -x c/.git/hooks/pre-push");
}
