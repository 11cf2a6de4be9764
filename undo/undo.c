/* An undo, as a run of its own. */
#include "undo/undo.h"

#include <fcntl.h>

#include "audit/mask.h"
#include "audit/session.h"
#include "audit/writer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "undo/restore.h"
#include "undo/rollback.h"
#include "undo/room.h"
#include "undo/store/history.h"

/* In an undo's folder, until it has undone all that could be. */
#define PARTIAL "partial"
/* In the folder of an undo --to. */
#define REWINDS_TO "rewinds-to"

enum {
    LONGEST_ROW = 10000 /* of undos that each undid the one before */
};

struct undo_tally undo_count(const struct undo_plan *plan)
{
    struct undo_tally tally = {0};

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        bool whole = step->outlook == STEP_DUE || step->outlook == STEP_DONE;

        tally.kept += step->chosen && step->kept;
        if (!step_is_notable(step))
            continue;
        tally.due += whole;
        tally.left += !whole || step->change->loss;
        tally.conflicts += step->outlook == STEP_CONFLICT;
        tally.failures += step->outlook == STEP_FAILED;
    }
    return tally;
}

bool undo_is_blocked(const struct undo_plan *plan)
{
    return !plan->force && undo_count(plan).left;
}

static bool has_moved_on(const struct step *step)
{
    const struct change *change = step->change;

    return change->kind == CHANGE_CHANGED && change_is_folder(change) &&
           (step->disturbed || change->actor) &&
           state_same_time(&step->found, &change->to->after) &&
           !state_same_time(&step->found, &change->item->before);
}

bool undo_has_work(const struct undo_plan *plan)
{
    bool work = plan->resumed, stays = undo_count(plan).left;

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        work |= step->chosen && (step->outlook == STEP_DUE || (!stays && has_moved_on(step)));
    return work;
}

static bool is_complete(const struct undo_plan *plan)
{
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        if (step->change->listed && step->outlook != STEP_DONE && step->outlook != STEP_UNSAVED)
            return false;
    return true;
}

static int write_start(struct audit_writer *audit, const struct undo_plan *plan,
                       const struct run_id *undone, const struct undo_logging *logging)
{
    AUTO_FREE char *operand = logging->session ? must_format(SESSION_PREFIX "%s", logging->session)
                                               : must_copy(undone->text);
    AUTO_FREE char *step = must_format("%zu", logging->step);
    char *const command[] = {"sysgate", "undo", operand, logging->step ? "--to" : NULL, step, NULL};
    AUTO_BUFFER struct buffer more = {0};

    json_add_integer(&more, "format", AUDIT_FORMAT);
    json_add_text(&more, "id", audit_id(audit));
    json_add_text(&more, "version", logging->version);
    json_add_text(&more, "mode", "undo");
    json_add_text(&more, "undoes", undone->text);
    json_add_texts(&more, "command", command);
    json_add_text(&more, "workspace", plan->changes->journal.ledger.workspace);
    json_add_integer(&more, "uid", getuid());
    return audit_append(audit,
                        &(struct record){.op = "start", .argv = command, .summary = more.data});
}

static int write_end(struct audit_writer *audit, const struct undo_plan *plan, int64_t started)
{
    AUTO_BUFFER struct buffer more = {0};

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        const struct change *change = step->change;

        if (step->applied && step_is_notable(step))
            audit_append(audit, &(struct record){
                                    .op = "undo",
                                    .pid = getpid(),
                                    .path = change_path(change),
                                    .to = change->kind == CHANGE_RENAMED ? change->old_path : NULL,
                                    .reason = step->outlook == STEP_FAILED ? step->reason : NULL,
                                });
    }
    json_add_integer(&more, "exit", undo_count(plan).left ? 1 : 0);
    json_begin_object(&more, "usage");
    json_add_integer(&more, "wall_ms", clock_milliseconds() - started);
    json_end_object(&more);
    return audit_append(audit, &(struct record){.op = "end", .summary = more.data});
}

static void add_bound_of(const struct run_id *id, struct buffer *marks)
{
    AUTO_FREE char *folder = store_folder(id);
    AUTO_FREE char *path = folder ? path_join(folder, UNDO_FOLDER "/" MARKS_NAME) : NULL;
    AUTO_BUFFER struct buffer found = {0};

    if (path)
        file_read(AT_FDCWD, path, &found);
    FOR_EACH_STRING(mark, &found)
        string_list_add_once(marks, mark);
}

/* What was bound in the runs that it takes back stays out of its own store, and so on. */
static struct buffer inherit_bound(const struct run_id *undone, const char *session)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    struct buffer marks = {0};

    add_bound_of(undone, &marks);
    if (session)
        session_runs(session, &runs, &(struct error){0});
    for (size_t i = 0; i < runs.count; i++)
        add_bound_of(&runs.ids[i], &marks);
    return marks;
}

/* No caps: whatever an undo destroys may be the only copy of a day's work. */
static int restore_and_save(struct undo_plan *plan, const struct audit_writer *audit,
                            struct buffer bound, struct error *error)
{
    struct saver *saver = saver_create(audit_folder(audit), plan->changes->journal.ledger.workspace,
                                       (struct saver_caps){INT64_MAX, INT64_MAX});
    AUTO_CHANGES struct changes own = CHANGES_EMPTY;

    saver_withhold(saver, bound);

    int result = restore(plan, saver, error);
    const char *failure = saver_finish(saver, &own.journal);
    size_t lost = 0;

    changes_list(&own);
    for (size_t i = 0; i < own.count; i++)
        lost += own.all[i].loss != NULL;

    bool goes_back = result == 0 && rollback_is_due(plan, &own);
    if (!goes_back)
        ballast_drop(&plan->ballast);

    int sealed = failure ? 0 : changes_seal(&own);
    if (goes_back)
        rollback(plan, &own, failure, audit_folder(audit));
    ballast_drop(&plan->ballast);

    AUTO_BUFFER struct buffer reason = {0};
    audit_masked(audit, failure ? failure : strerror(-sealed), &reason);
    if (!plan->rolled_back && (failure || sealed < 0))
        say("this undo cannot be undone in full: %s", buffer_text(&reason));
    else if (!plan->rolled_back && lost)
        say("this undo could not save %zu of the files that it changed; \"sysgate diff\" names "
            "them",
            lost);
    saver_free(saver);
    return result;
}

static void protect_log(struct audit_writer *audit, const struct undo_logging *logging)
{
    audit_mask_credentials(audit, environ);
    for (size_t i = 0; logging->secrets && i < logging->secrets->plain.count; i++)
        audit_mask(audit, logging->secrets->plain.values[i]);
    audit_sign(audit, logging->key);
}

static int add_mark(const struct audit_writer *audit, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(audit_folder(audit), name);

    return or_errno(symlink(text, path));
}

static void remove_mark(const struct audit_writer *audit, const char *name)
{
    AUTO_FREE char *path = path_join(audit_folder(audit), name);

    unlink(path);
}

/* After a part of a rewind, "last" must not come to mean all of the run. */
static int add_marks(const struct audit_writer *audit, const struct run_id *undone,
                     const struct undo_logging *logging)
{
    AUTO_FREE char *step = must_format("%zu", logging->step);
    int result = logging->session ? add_mark(audit, REWINDS_SESSION, logging->session)
                 : logging->step  ? 0
                                  : add_mark(audit, PARTIAL, undone->text);

    if (result == 0 && logging->step)
        result = add_mark(audit, REWINDS_TO, step);
    return result ?: add_mark(audit, STORE_UNDOES_NAME, undone->text);
}

int undo_perform(struct undo_plan *plan, const struct run_id *undone,
                 const struct undo_logging *logging, struct run_id *id, struct error *error)
{
    int64_t started = clock_milliseconds();
    struct audit_writer *audit;
    int result = room_plan(plan, error);

    if (result < 0)
        return result;
    room_announce(plan);
    room_make(plan);
    result = audit_create(NULL, &audit, error);
    if (result < 0)
        return result;
    protect_log(audit, logging);

    snprintf(id->text, sizeof id->text, "%s", audit_id(audit));
    result = add_marks(audit, undone, logging);
    if (result == 0)
        result = write_start(audit, plan, undone, logging);
    result = result < 0 ? error_system(error, result, "cannot write to %s", audit_folder(audit))
                        : room_take(plan, error);
    if (result < 0) {
        remove_mark(audit, PARTIAL);
        remove_mark(audit, REWINDS_SESSION);
        remove_mark(audit, REWINDS_TO);
        remove_mark(audit, STORE_UNDOES_NAME);
        audit_discard(audit);
        return result;
    }

    result = restore_and_save(plan, audit, inherit_bound(undone, logging->session), error);
    if (result == 0 && (is_complete(plan) || plan->rolled_back))
        remove_mark(audit, PARTIAL);

    int written = write_end(audit, plan, started);
    if (written < 0)
        say("cannot write the log %s: %s", audit_path(audit), strerror(-written));
    audit_close(audit);
    room_settle(plan);
    return result;
}

static bool read_mark(const struct run_id *id, const char *name, char *text, size_t size)
{
    AUTO_FREE char *folder = store_folder(id);
    AUTO_FREE char *path = folder ? path_join(folder, name) : NULL;
    ssize_t length = path ? readlink(path, text, size) : -1;

    if (length <= 0 || (size_t)length == size)
        return false;
    text[length] = '\0';
    return true;
}

static bool follow_mark(struct run_id *id, const char *name)
{
    struct run_id undone;

    if (!read_mark(id, name, undone.text, sizeof undone.text) || !store_is_id(undone.text) ||
        strcmp(undone.text, id->text) == 0)
        return false;
    *id = undone;
    return true;
}

bool undo_find_root(struct run_id *id, char **session)
{
    char name[SESSION_NAME_LIMIT + 1];
    size_t depth = 0;

    for (struct run_id undo = *id; depth < LONGEST_ROW && follow_mark(id, STORE_UNDOES_NAME);
         undo = *id) {
        depth++;
        if (!*session && read_mark(&undo, REWINDS_SESSION, name, sizeof name))
            *session = must_copy(name);
    }
    return depth;
}

size_t undo_first_step(const struct run_id *undo)
{
    struct run_id id = *undo;
    char step[24] = "";

    for (size_t depth = 0; depth < LONGEST_ROW; depth++)
        if (read_mark(&id, REWINDS_TO, step, sizeof step) || !follow_mark(&id, STORE_UNDOES_NAME))
            break;
    return strtoul(step, NULL, 10);
}

void undo_pass_over_partial(struct run_id *id)
{
    follow_mark(id, PARTIAL);
}
