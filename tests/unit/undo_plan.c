/* Undo's planner, on changes that this process makes in a scratch folder and tells a saver of. */
#include <criterion/criterion.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/snapshot/prune.h"
#include "supervisor/snapshot/saver.h"
#include "tests/unit/audit_fixture.h"
#include "undo/plan.h"

enum {
    LARGEST_COPY = 64
};

static bool reads_all(const struct intent *change, const char *path, const struct stat *status,
                      bool is_own)
{
    (void)is_own;
    (void)change, (void)path, (void)status;
    return true;
}

static char *workspace, *run_folder;
static struct saver *saver;
static struct intent intent = {.pid = 1, .exe = "test", .may_read = reads_all};
static struct changes changes;
static struct undo_plan plan;

static void set_up(void)
{
    enter_scratch();
    cr_assert(mkdir("run", 0700) == 0 && mkdir("work", 0700) == 0);
    run_folder = realpath("run", NULL);
    workspace = realpath("work", NULL);
    cr_assert_eq(chdir(workspace), 0);
    saver = saver_create(run_folder, workspace, (struct saver_caps){LARGEST_COPY, 1 << 20});
    changes = CHANGES_EMPTY;
}

static void tear_down(void)
{
    undo_plan_free(&plan);
    changes_free(&changes);
    saver_free(saver);
    free(workspace);
    free(run_folder);
    leave_scratch();
}

TestSuite(undo_plan, .init = set_up, .fini = tear_down);

/* As the user does, before the run or after it. */
static void put(const char *name, const char *text)
{
    AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    cr_assert_eq(file_write_all(fd, text, strlen(text)), 0);
}

static struct resolved_path resolved_at(const char *name)
{
    struct resolved_path resolved = RESOLVED_PATH_EMPTY;

    buffer_format(&resolved.path, "%s/%s", workspace, name);
    resolved.missing = reach_stat(resolved_text(&resolved), &resolved.status);
    return resolved;
}

/* With no text, it makes a folder. */
static void run_writes(const char *name, const char *text)
{
    AUTO_RESOLVED_PATH struct resolved_path resolved = resolved_at(name);

    cr_assert_eq(saver_change(saver, &intent, &resolved, text != NULL), 0);
    if (text)
        put(name, text);
    else
        cr_assert_eq(mkdir(name, 0700), 0);
    saver_conclude(saver, &intent, 0);
}

/* With no new name, it removes. */
static void run_moves(const char *name, const char *new_name)
{
    AUTO_RESOLVED_PATH struct resolved_path from = resolved_at(name);
    AUTO_RESOLVED_PATH struct resolved_path to = resolved_at(new_name ?: name);

    cr_assert_eq(saver_move(saver, &intent, new_name ? NOTE_RENAME : NOTE_REMOVE, &from,
                            new_name ? &to : NULL),
                 0);
    cr_assert_eq(new_name ? rename(name, new_name) : remove(name), 0);
    saver_conclude(saver, &intent, 0);
}

static void run_ends(void)
{
    struct error error;

    cr_assert_null(saver_finish(saver, &changes.journal));
    changes_list(&changes);
    cr_assert_eq(prune_and_seal(&changes, &(int64_t){0}), 0);
    changes_free(&changes);
    cr_assert_eq(changes_load(run_folder, true, &changes, &error), 0, "%s", error.text);
}

/* A line for each step that undo would show, of all the changes or `only` those at one name. */
static void expect_plan(bool force, const char *only, const char *wanted)
{
    static const char *const outlooks[] = {[STEP_DONE] = "done",
                                           [STEP_DUE] = "due",
                                           [STEP_CONFLICT] = "conflict",
                                           [STEP_UNSAVED] = "unsaved",
                                           [STEP_FAILED] = "failed"};
    AUTO_FREE char *path = only ? path_join(workspace, only) : NULL;
    AUTO_BUFFER struct buffer found = {0};

    undo_plan_make(&plan, &changes, &(struct plan_options){(char *[]){path, NULL}, .force = force});
    for (const struct step *step = plan.steps; step < plan.steps + changes.count; step++)
        if (step_is_notable(step))
            buffer_format(&found, "%s %s%s%s\n", step->forced ? "forced" : outlooks[step->outlook],
                          path_beneath(change_path(step->change), workspace),
                          step->outlook == STEP_CONFLICT && !step->follows ? ": " : "",
                          step->outlook == STEP_CONFLICT && !step->follows ? step->reason : "");
    cr_assert(text_equal(buffer_text(&found), wanted), "planned:\n%s", buffer_text(&found));
}

static void run_makes_one_change_of_each_kind(void)
{
    put("changed", "old");
    put("removed", "old");
    put("was", "old");
    run_writes("changed", "newer");
    run_writes("made", "newer");
    run_moves("removed", NULL);
    run_moves("was", "renamed");
    run_ends();
}

Test(undo_plan, every_change_is_due_while_the_files_are_as_the_run_left_them)
{
    run_makes_one_change_of_each_kind();

    expect_plan(false, NULL, "due changed\ndue made\ndue removed\ndue renamed\n");
    expect_plan(false, "made", "due made\n");
    expect_plan(false, "was", "due renamed\n");
}

Test(undo_plan, later_work_is_a_conflict_unless_it_is_forced)
{
    run_makes_one_change_of_each_kind();
    put("changed", "the user's");
    put("made", "the user's");
    put("removed", "the user's");
    unlink("renamed");

    expect_plan(false, NULL,
                "conflict changed: it has changed since the run\n"
                "conflict made: it has changed since the run\n"
                "conflict removed: something else is there now\n"
                "conflict renamed: it has been removed since the run\n");
    expect_plan(true, "changed", "forced changed\n");
    expect_plan(true, "removed", "forced removed\n");
}

Test(undo_plan, what_the_user_has_taken_back_needs_no_step)
{
    run_makes_one_change_of_each_kind();
    unlink("made");
    rename("renamed", "was");

    expect_plan(false, NULL, "due changed\ndue removed\n");
}

Test(undo_plan, a_file_with_no_copy_is_unsaved_even_by_force)
{
    put("large", "more than the largest copy, which is a mere sixty-four bytes in this suite");
    run_writes("large", "small");
    run_ends();

    expect_plan(true, NULL, "unsaved large\n");
}

Test(undo_plan, a_new_folder_stays_with_those_above_it_while_it_holds_the_users_file)
{
    run_writes("a", NULL);
    run_writes("a/b", NULL);
    run_writes("a/b/made", "text");
    run_ends();
    put("a/b/mine", "text");

    expect_plan(true, NULL,
                "conflict a: it holds files that are staying\n"
                "conflict a/b: it holds files that are staying\ndue a/b/made\n");
}

Test(undo_plan, a_chosen_file_brings_back_its_folder_and_not_its_neighbours)
{
    mkdir("a", 0700);
    put("a/one", "old");
    put("a/two", "old");
    run_moves("a/one", NULL);
    run_moves("a/two", NULL);
    run_moves("a", NULL);
    run_ends();

    expect_plan(false, "a/one", "due a\ndue a/one\n");
}

Test(undo_plan, a_file_cannot_go_home_while_what_took_its_place_is_staying)
{
    put("home", "old");
    run_moves("home", "away");
    run_writes("home", "newer");
    run_ends();
    expect_plan(false, "away", "due away\ndue home\n");
    put("home", "the user's");

    expect_plan(false, "away",
                "conflict away: what the run put in its place is staying\n"
                "conflict home: it has changed since the run\n");
}

Test(undo_plan, a_database_and_its_journal_go_back_together_or_not_at_all)
{
    put("data.db", "old");
    put("data.db-wal", "old");
    run_writes("data.db", "newer");
    run_writes("data.db-wal", "newer");
    run_ends();
    expect_plan(false, "data.db", "due data.db\ndue data.db-wal\n");
    put("data.db-wal", "the user's");

    expect_plan(false, NULL,
                "conflict data.db\nconflict data.db-wal: it has changed since the run\n");
}
