/* Repositories and databases go back whole, and no undo leaves one damaged. */
#include "tests/e2e/undo.h"

UNDO_SUITE(undo_units);

#define COMMIT "echo 1 >b; git add b; git commit -qm one"
#define PRUNE "git reflog expire --expire=now --all; git gc -q --prune=now"
#define REFRESH "touch -d yesterday a; git status"

static void make_repository(const char *options)
{
    write_file("~/.gitconfig", "[user]\nname = t\nemail = t@example.com\n");
    prepare("git init -q --template= -b main %s; echo 0 >a; git add a; git commit -qm zero",
            options);
}

static void expect_sound(const char *subjects)
{
    prepare("git fsck --strict");
    expect_text(shell("git log --format=%%s")->out, subjects);
}

static void expect_refused(const char *option, const char *obstacle)
{
    const char *before = shell("cd .git; churn describe")->out;
    struct process *undo = shell("sysgate undo --yes %s", option);

    expect_status(undo, 1);
    expect_contains(undo->out, obstacle);
    expect_text(shell("cd .git; churn describe")->out, before);
}

Test(undo_units, a_commit_is_undone_and_its_objects_stay)
{
    make_repository("");
    supervised("",
               COMMIT "; mkdir -p .git/objects/ff; echo junk >.git/objects/ff/$(printf %%038d 1)");
    const char *commit = shell("git rev-parse HEAD")->out, *log = log_path();
    struct process *undo = sysgate("undo", "--yes");

    expect_status(undo, 0);
    expect_contains(undo->err, "the git objects that the run added stay");
    expect_sound("zero\n");
    expect_text(shell("git status --short")->out, "");
    prepare("git show %s", commit);
    expect_contains(sysgate("undo", "--yes", log)->err, "nothing");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("git log --format=%%s")->out, "one\nzero\n");
}

Test(undo_units, a_later_commit_stops_the_undo_and_survives_a_forced_one)
{
    make_repository("");
    supervised("", COMMIT);
    prepare("git commit -q --allow-empty -m two");
    const char *commit = shell("git rev-parse HEAD")->out;

    expect_refused("", "conflict ./.git/refs/heads/main: it has changed since the run\n");
    expect_true(exists("b"));
    expect_refused(".git/objects", "conflict ./.git/");
    expect_sound("two\none\nzero\n");
    expect_status(sysgate("undo", "--yes", "--force"), 0);
    expect_sound("zero\n");
    prepare("git log -p %s", commit);
}

Test(undo_units, a_path_in_a_git_folder_takes_all_of_it_and_one_beside_it_none)
{
    make_repository("");
    supervised("", COMMIT "; echo 2 >c");

    expect_text(sysgate("undo", "--yes", "c")->out, "remove   ./c\n");
    expect_status(sysgate("undo", "--yes", ".git/index"), 0);
    expect_sound("zero\n");
    expect_text(shell("git status --short")->out, "?? b\n");
}

Test(undo_units, a_look_by_git_status_is_no_conflict_during_the_run_or_after)
{
    for (const char *const *kind =
             WORDS("", "--object-format=sha256", "; git update-index --index-version 4");
         *kind; kind++) {
        prepare("rm -rf .git");
        make_repository(**kind == ';' ? "" : *kind);
        prepare(":%s", **kind == ';' ? *kind : "");
        with_interlude("", COMMIT INTERLUDE "echo 2 >b; git add b",
                       "cp .git/index ~; " REFRESH "; ! cmp .git/index ~/index");
        prepare("cp .git/index ~; touch -d 2001-01-01 a; git status; ! cmp .git/index ~/index");

        expect_status(sysgate("undo", "--yes"), 0);
        expect_sound("zero\n");
        expect_text(shell("git status --short")->out, "");
    }
}

Test(undo_units, nor_is_a_fetch_unless_the_run_changed_the_depth)
{
    make_repository("");
    prepare("git clone -q --template= . ~/origin; git remote add origin file://$HOME/origin; "
            "git fetch -q");
    const char *fetch = "git -C ~/origin commit -q --allow-empty -m theirs; git fetch -q";

    supervised("", COMMIT);
    prepare("%s", fetch);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_sound("zero\n");
    expect_text(shell("git log --format=%%s origin/main")->out, "theirs\nzero\n");

    supervised("", "git rev-parse origin/main >.git/shallow");
    prepare("%s", fetch);
    expect_refused("", "the run changed its depth");
}

Test(undo_units, nor_is_a_commit_in_another_work_tree)
{
    make_repository("");
    prepare("git worktree add -q ~/other; git worktree add -qf ~/twin main");
    supervised("", COMMIT);
    prepare("cd ~/other; git commit -q --allow-empty -m theirs");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_sound("zero\n");
    expect_text(shell("git log --format=%%s other")->out, "theirs\nzero\n");

    supervised("", "echo 1 >b; git add b");
    prepare("cd ~/twin; git commit -q --allow-empty -m same-branch");
    expect_refused("", "another program has written refs/heads/main");
}

Test(undo_units, nor_is_the_runs_own_look_a_change)
{
    make_repository("");
    supervised("", "echo 1 >b");
    prepare("touch -d yesterday a");
    supervised("", "git status");

    expect_text(shell("sysgate diff %s", log_path())->out, "");
    prepare("git commit -q --allow-empty -m two");
    expect_text(sysgate("undo", "--yes")->out, "remove   ./b\n");
}

Test(undo_units, but_staging_is_one_and_so_is_committing_what_the_run_staged)
{
    make_repository("");
    with_interlude("", "echo 1 >b; git add b" INTERLUDE "echo 2 >b; git add b",
                   "git rm -q --cached a");
    expect_refused("", "conflict ./.git/index: another program replaced it during the run");

    supervised("", "git add a");
    prepare("git rm -q --cached b");
    expect_refused("", "conflict ./.git/index: it has changed since the run");

    supervised("", "git add b");
    prepare("git commit -qm mine");
    expect_refused("", "conflict ./.git/: another program has written refs/heads/main in it");
}

Test(undo_units, no_force_goes_back_to_an_object_that_has_been_pruned)
{
    make_repository("");
    supervised("", "git commit -q --amend -m amended; echo 1 >b");
    prepare(PRUNE);
    expect_refused("--force", "which has been pruned");
    expect_true(!exists("b"));
    expect_sound("amended\n");

    prepare("echo staged >a; git add a");
    supervised("", "echo newer >a; git add a");
    prepare("git prune");
    expect_refused("", "which has been pruned");
    expect_refused("--force", "which has been pruned");
    expect_sound("amended\n");
}

Test(undo_units, the_runs_own_pruning_is_undone_unless_another_has_repacked_since)
{
    make_repository("");
    prepare("git checkout -qb side; " COMMIT "; git checkout -q main; git gc -q; git branch loose");
    supervised("", "git branch -qD side; " PRUNE);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_sound("zero\n");
    prepare("git log side");

    supervised("", PRUNE);
    prepare("git branch mine; git gc -q");
    expect_refused("--force", "another program has repacked it");
    prepare("git log mine");
}

Test(undo_units, commits_of_several_runs_are_undone_from_the_latest_to_the_earliest)
{
    make_repository("");
    supervised("", COMMIT);
    const char *first = log_path();

    supervised("", "git commit -q --allow-empty -m two; git gc -q");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_status(sysgate("undo", "--yes", first), 0);
    expect_sound("zero\n");
}

Test(undo_units, a_repository_that_the_run_made_goes_whole_or_stays_whole)
{
    make_repository("");
    expect_status(
        supervised("", "git clone -q --template= . copy; git clone -q --template= --bare . bare"),
        0);
    prepare("cd bare; git update-ref refs/heads/mine HEAD");

    expect_status(sysgate("undo", "--yes", "--force"), 1);
    expect_true(!exists("copy"));
    prepare("cd bare; git fsck --strict && git log main mine");
}

Test(undo_units, a_repository_that_borrows_its_objects_is_undone)
{
    make_repository("");
    prepare("git clone -q --template= --shared . copy");
    prepare("cd copy; sysgate observe -- sh -c 'git commit -q --amend -m amended' && "
            "sysgate undo --yes && git fsck");

    expect_text(shell("git -C copy log --format=%%s")->out, "zero\n");
}

/* It ends without closing the database, so its row stays in the log. */
#define INSERT_AND_DIE(row)                                          \
    "python3 -c 'import os, sqlite3; db = sqlite3.connect(\"db\"); " \
    "db.execute(\"insert into t values (" row ")\"); db.commit(); os._exit(0)'"
#define LOGGED_DATABASE "sqlite3 db 'pragma journal_mode = wal; create table t (x)'"

static void expect_rows(const char *rows)
{
    expect_text(shell("sqlite3 db 'pragma integrity_check; select x from t'")->out,
                formatted("ok\n%s", rows));
}

Test(undo_units, a_database_goes_back_with_its_log)
{
    prepare(LOGGED_DATABASE "; " INSERT_AND_DIE("1"));
    supervised("", "sqlite3 db 'insert into t values (2)'");

    expect_contains(sysgate("undo", "--yes", "db")->out, "restore  ./db-wal\n");
    expect_rows("1\n");
}

Test(undo_units, no_force_puts_an_old_database_under_anothers_log_or_connection)
{
    prepare(LOGGED_DATABASE);
    supervised("", "sqlite3 db 'insert into t values (1)'");
    struct process *server = start(.line = "exec sqlite3 db");

    type_text(server, "select 'connected' from t;\n");
    wait_for_output(server, "connected");
    expect_contains(sysgate("undo", "--yes", "--force")->out, "a database must be closed");
    finish(server);

    prepare(INSERT_AND_DIE("2"));
    expect_contains(sysgate("undo", "--yes")->out, "another program has written db-wal");
    expect_status(sysgate("undo", "--yes", "--force"), 1);
    expect_rows("1\n2\n");
    expect_status(sysgate("undo", "--yes", "--force"), 0);
    expect_rows("");
}

Test(undo_units, a_change_that_has_since_been_checkpointed_is_a_conflict_and_can_be_forced)
{
    prepare(LOGGED_DATABASE "; " INSERT_AND_DIE("1"));
    supervised("", INSERT_AND_DIE("2"));
    prepare("sqlite3 db 'insert into t values (3)'");

    expect_contains(sysgate("undo", "--yes")->out, "conflict ./db: it has changed since the run");
    expect_status(sysgate("undo", "--yes", "--force"), 0);
    expect_rows("1\n");
}

Test(undo_units, nor_does_it_go_back_to_a_copy_that_was_taken_amid_a_transaction)
{
    prepare("sqlite3 db 'create table t (x)'");
    struct process *server = start(.line = "exec sqlite3 db");

    type_text(server, "pragma cache_size = 1; begin; insert into t values (zeroblob(300000)); "
                      "select 'amid';\n");
    wait_for_output(server, "amid");
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'exec 3<>db; echo up; read line'");
    wait_for_output(run, "up");
    type_text(server, "update t set x = 1; commit;\n");
    finish(server);
    finish(run);

    expect_contains(sysgate("undo", "--yes", "--force")->out,
                    "while another program was writing it");
    expect_rows("1\n");
}
