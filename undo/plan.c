/* Judges each change of a run: done, due, or in conflict. */
#include "undo/plan.h"

#include <fcntl.h>
#include <sodium.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/open.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "undo/databases.h"
#include "undo/holders.h"
#include "undo/repositories.h"
#include "undo/store/content.h"
#include "undo/store/database_name.h"
#include "undo/store/git_index.h"
#include "undo/units.h"

static const char changed_since[] = "it has changed since the run";
static const char gone_since[] = "it has been removed since the run";
static const char taken_since[] = "something else is there now";

bool plan_is_restored(const struct undo_plan *plan, const struct item *item, const char *path,
                      const struct state *found)
{
    if (!state_same(found, &item->before))
        return false;
    if (!item_is_saved(item))
        return true;

    AUTO_CLOSE int saved = journal_open_content(&plan->changes->journal, item);
    if (saved == -ENOENT)
        return true; /* an undo on a full disk has moved it from the store to the tree */

    AUTO_CLOSE int present = reach_open_path(path, O_RDONLY);
    return content_same(saved, present);
}

static bool lacks_secret(const struct undo_plan *plan, const struct change *change)
{
    if (!change_is_private(change) || !item_is_saved(change->item))
        return false;

    AUTO_CLOSE int saved = journal_open_content(&plan->changes->journal, change->item);
    return saved == -ENOKEY;
}

bool plan_excuses_ctime(const struct undo_plan *plan, const struct state *found)
{
    return plan->resumed || found->ctime_us <= plan->last_undo_us || !(found->mode & S_IRUSR);
}

/* An editor's "git status" writes the index anew, and changes nothing that it stages. */
static bool stages_the_same(const struct undo_plan *plan, const struct step *step)
{
    const char *staged = step->change->listed ? step->change->to->staged : NULL;
    AUTO_FREE char *path = staged ? plan_path(plan, step, step->position) : NULL;
    AUTO_CLOSE int fd = path ? reach_open_path(path, O_RDONLY) : -1;
    AUTO_FREE char *found = fd < 0 ? NULL : git_index_digest(fd);

    return found && text_equal(found, staged);
}

bool step_is_linked_since(const struct step *step)
{
    const struct change *change = step->change;

    return state_is(&step->found, S_IFREG) && step->found.links > 1 && change->to &&
           change->to->after.links == 1 && (!change->item || change->item->before.links == 1);
}

/* A new link changes the ctime too. The step must then be one that leaves the other names alone. */
static bool link_excuses_ctime(const struct step *step)
{
    const struct change *change = step->change;

    return step_is_linked_since(step) && state_same_file(&step->found, &change->to->after) &&
           (!change->differences || item_is_saved(change->item));
}

/* A new ctime gives away even an edit that kept the size and the mtime. */
static bool is_as_left(const struct undo_plan *plan, const struct step *step)
{
    const struct state *after = &step->change->to->after, *found = &step->found;

    if (state_is(after, S_IFDIR))
        return state_is(found, S_IFDIR);
    /* Whatever passes through a FIFO gives it a new time. */
    if (state_is(after, S_IFIFO) && state_same_file(found, after))
        return state_same_access(found, after);

    /* A sysgate that was killed as it read a shut file has left that readable. */
    if (!(after->mode & S_IRUSR) && found->mode == (after->mode | S_IRUSR) &&
        state_same_shape(found, after) && state_same_time(found, after))
        return true;
    return (state_same(found, after) &&
            (found->ctime_us == after->ctime_us || plan_excuses_ctime(plan, found) ||
             link_excuses_ctime(step))) ||
           stages_the_same(plan, step);
}

static void conflict(struct step *step, const char *reason, bool force)
{
    step->forced = force && step->change->listed;
    step->outlook = step->forced ? STEP_DUE : step->change->listed ? STEP_CONFLICT : STEP_DONE;
    step->reason = reason;
}

static bool is_restored(const struct undo_plan *plan, const struct step *step)
{
    AUTO_FREE char *path = plan_path(plan, step, step->position);

    return path && plan_is_restored(plan, step->change->item, path, &step->found);
}

/* Whether the step's file is also an older one, which an undo has put right by another name. */
static bool was_mended_elsewhere(const struct undo_plan *plan, const struct step *step)
{
    const struct state *found = &step->found;
    const struct item *const *item = map_find(&plan->inodes, &found->inode, sizeof found->inode);

    if (!item || !step->change->to || !state_same_file(found, &step->change->to->after) ||
        !state_same_file(found, &(*item)->before))
        return false;

    AUTO_FREE char *path = plan_path(plan, step, step->position);
    return plan->half_done == (*item)->id || (path && plan_is_restored(plan, *item, path, found));
}

/* What a folder holds is no part of it here, and so neither is its time. */
static void judge_folder(const struct undo_plan *plan, struct step *step, bool force)
{
    const struct change *change = step->change;
    bool as_before = state_same_access(&step->found, &change->item->before);

    if (step->position == AT_HOME && (as_before || (change->to && !change->differences)))
        step->outlook = STEP_DONE;
    else if (!as_before && !plan->resumed && (change->differences || !change->to) &&
             !(change->to && state_same_access(&step->found, &change->to->after)))
        conflict(step, changed_since, force);
}

static void judge_file(const struct undo_plan *plan, struct step *step, bool force)
{
    const struct change *change = step->change;
    bool as_left = change->to && is_as_left(plan, step);
    /* A replacement that looks the same may yet share its names with other files than it should. */
    bool cut_off = change_replaces(change) && as_left &&
                   (change->item->before.links > 1 || step->found.links > 1) &&
                   state_same_file(&step->found, &change->to->after);

    if (step->position == AT_HOME && !cut_off && !(change->loss && as_left) &&
        is_restored(plan, step))
        step->outlook = STEP_DONE;
    else if (!as_left && plan->half_done != change->item->id && !was_mended_elsewhere(plan, step) &&
             !(change->kind == CHANGE_RENAMED && is_restored(plan, step)))
        conflict(step, change->to ? changed_since : taken_since, force);
}

/* Whether something that no change accounts for stands where the step must put its own. */
static bool is_home_taken(const struct undo_plan *plan, const struct step *step,
                          struct state *found)
{
    const struct step *arriving = plan->slots[step->change->from->id].arriving;
    AUTO_FREE char *path = plan_path(plan, step, AT_HOME);

    return step->position != AT_HOME && !(arriving && arriving->position == AT_END) && path &&
           state_read_path(path, found) == 0;
}

static void judge_older(const struct undo_plan *plan, struct step *step, bool force)
{
    const struct change *change = step->change;
    AUTO_STATE struct state squatter = {0};

    if (is_home_taken(plan, step, &squatter)) {
        AUTO_FREE char *path = plan_path(plan, step, AT_HOME);

        if (step->position == NOWHERE && plan_is_restored(plan, change->item, path, &squatter))
            step->outlook = STEP_DONE;
        else
            conflict(step, taken_since, force && !state_is(&squatter, S_IFDIR));
    }
    if (step->outlook != STEP_DUE)
        return;
    if (step->position == NOWHERE && change->to)
        conflict(step, gone_since, force);
    else if (step->position != NOWHERE && !change_is_folder(change))
        judge_file(plan, step, force && !state_is(&step->found, S_IFDIR));
    else if (step->position != NOWHERE && !state_is(&step->found, S_IFDIR))
        conflict(step, taken_since, force);
    else if (step->position != NOWHERE)
        judge_folder(plan, step, force);
}

static void judge_created(const struct undo_plan *plan, struct step *step, bool force)
{
    const struct item *item = step->change->item;

    if (step->position == NOWHERE)
        step->outlook = STEP_DONE;
    else if (!is_as_left(plan, step) && !(item && is_restored(plan, step)) &&
             !was_mended_elsewhere(plan, step))
        conflict(step, changed_since, force);
}

/* After a crash, how the run left a file is known only as far as the file's times show. */
static bool outlived_the_run(const struct undo_plan *plan, const struct state *found)
{
    int64_t crashed_us = plan->changes->crashed_us;

    return crashed_us && found->mode && !state_is(found, S_IFDIR) && found->ctime_us > crashed_us &&
           (!plan_excuses_ctime(plan, found) ||
            state_time_us(found->mtime, found->mtime_ns) > crashed_us);
}

/* A file can be just as the run left it, and yet hold another program's work. */
static void judge_authorship(const struct undo_plan *plan, struct step *step, bool force)
{
    if (step->outlook != STEP_DUE || step->reason)
        return;
    if (step->change->shared)
        conflict(step, step->change->shared, force);
    else if (outlived_the_run(plan, &step->found))
        conflict(step, "it has changed since the last sign of the run, which did not finish",
                 force);
}

static void judge(const struct undo_plan *plan, struct step *step, bool force)
{
    const struct change *change = step->change;
    const struct item *item = change->item;

    step->outlook = STEP_DUE;
    if (change->kind == CHANGE_CREATED)
        judge_created(plan, step, force);
    else
        judge_older(plan, step, force);
    judge_authorship(plan, step, force);
    if (change->kind == CHANGE_CREATED)
        return;

    /* A renamed file can at least go back, whatever has become of its content. */
    bool needs_content =
        step->position == NOWHERE || !state_same_type(&step->found, &item->before) ||
        (change->loss && !(change->kind == CHANGE_RENAMED && step->position != AT_HOME));
    if (step->outlook == STEP_DUE && needs_content && state_is(&item->before, S_IFREG) &&
        !item_is_saved(item)) {
        step->outlook = STEP_UNSAVED;
        step->reason = change->loss ? change->loss : gone_since;
    } else if (step->outlook == STEP_DUE && lacks_secret(plan, change)) {
        step->outlook = STEP_UNSAVED;
        step->reason = "it held a bound secret, which is no longer in its file or in a variable";
    }
}

/* The agent's own state goes back only for a path that names it, and not by way of the workspace.
 */
static void spare_agent_state(const struct undo_plan *plan, struct step *step, char *const *paths)
{
    const struct change *change = step->change;
    bool is_named = false;

    for (; *paths; paths++)
        is_named |= change_is_within(change, (char *[]){*paths, NULL}) &&
                    !path_beneath(plan->changes->journal.ledger.workspace, *paths);
    if (!is_named) {
        step->outlook = STEP_DONE;
        step->forced = false;
        step->reason = NULL;
    } else if (step->outlook == STEP_DUE && change->from && change->item->loss) {
        step->outlook = STEP_UNSAVED;
        step->reason = change->item->loss;
    }
}

/* Whether a step that stays has only added to the file. A database's log must go with the rest. */
static bool is_earlier_steps_log(const struct undo_plan *plan, const struct step *step,
                                 const char *path)
{
    const struct change *change = step->change;

    if (change->kind != CHANGE_CHANGED || change->differences != DIFFERS_CONTENT ||
        !change->actor || !change->actor->step || change->actor->step >= plan->first_step ||
        !state_same_file(&step->found, &change->item->before) || path[database_name_length(path)])
        return false;

    AUTO_CLOSE int saved = journal_open_content(&plan->changes->journal, change->item);
    AUTO_CLOSE int present = reach_open_path(path, O_RDONLY);
    return !change->item->before.size ||
           content_starts_alike(saved, present, change->item->before.size);
}

static void judge_use(const struct undo_plan *plan, struct step *step, struct holders *holders)
{
    /* A log goes on growing while the run stands still. */
    bool at_stake =
        (step->outlook == STEP_DUE || (plan->first_step && step->reason == changed_since)) &&
        state_is(&step->found, S_IFREG);
    AUTO_FREE char *path = at_stake ? plan_path(plan, step, step->position) : NULL;
    AUTO_REACH struct reach reach = REACH_EMPTY;

    if (path && reach_parent(&reach, path, S_IXUSR) == 0)
        step->holder = holders_describe(holders, reach.fd, path_base_name(path));
    step->is_live_log = step->holder && step->change->listed && !plan->force &&
                        is_earlier_steps_log(plan, step, path);
    if (step->holder && step->change->listed && !step->is_live_log)
        conflict(step, step->holder, plan->force);
    else if (step->holder)
        step->outlook = STEP_DONE;
}

static void judge_together(struct undo_plan *plan, char *const *paths)
{
    AUTO_HOLDERS struct holders holders = {0};

    repositories_find(plan);
    for (size_t i = 0; i < plan->changes->count; i++)
        judge_use(plan, &plan->steps[i], &holders);
    databases_find(plan);
    plan_choose(plan, paths);
    databases_judge(plan);
    repositories_judge(plan);
}

static uint64_t fingerprint_of(const struct changes *changes)
{
    crypto_generichash_state hash;
    uint64_t digest[crypto_generichash_BYTES_MIN / sizeof(uint64_t)];

    crypto_generichash_init(&hash, NULL, 0, sizeof digest);
    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        const struct state *before = change->from ? &change->item->before : &(struct state){0};
        const char *path = change_path(change);
        const int64_t facts[] = {change->from ? change->from->id : 0,
                                 change->from ? change->item->id : 0, before->inode,
                                 before->ctime_us};

        crypto_generichash_update(&hash, (const void *)facts, sizeof facts);
        crypto_generichash_update(&hash, (const void *)path, strlen(path) + 1);
    }
    crypto_generichash_final(&hash, (void *)digest, sizeof digest);
    return digest[0];
}

static void read_marks(struct undo_plan *plan)
{
    AUTO_BUFFER struct buffer text = {.limit = 64};
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *latest = state ? path_join(state, UNDO_LATEST) : NULL;
    struct stat status;
    char *item = NULL;

    plan->fingerprint = fingerprint_of(plan->changes);
    plan->resumed = file_read(plan->changes->journal.folder, UNDO_UNFINISHED, &text) == 0 &&
                    strtoull(buffer_text(&text), &item, 16) == plan->fingerprint;
    plan->half_done = plan->resumed ? strtoll(item, NULL, 10) : 0;
    if (latest && stat(latest, &status) == 0)
        plan->last_undo_us = clock_us_of(status.st_mtim);
}

static void link_steps(struct undo_plan *plan)
{
    const struct ledger *ledger = &plan->changes->journal.ledger;

    for (size_t i = 0; i < plan->changes->count; i++) {
        const struct change *change = &plan->changes->all[i];
        struct step *step = &plan->steps[i];

        step->change = change;
        if (change->from)
            plan->slots[change->from->id].leaving = step;
        if (change->to)
            plan->slots[change->to->id].arriving = step;
        if (change->item) {
            step->next_name = plan->items[change->item->id];
            plan->items[change->item->id] = step;
        }
        if (change->item && !item_is_folder(change->item))
            *(const struct item **)map_add(&plan->inodes, &change->item->before.inode,
                                           sizeof(int64_t)) = change->item;
    }
    for (size_t i = 0; i < ledger->slot_count; i++)
        if (ledger->slots[i]->actor && plan->items[ledger->slots[i]->folder->id])
            plan->items[ledger->slots[i]->folder->id]->disturbed = true;
}

void undo_plan_make(struct undo_plan *plan, const struct changes *changes,
                    const struct plan_options *options)
{
    const struct ledger *ledger = &changes->journal.ledger;

    undo_plan_free(plan);
    *plan = (struct undo_plan){
        .changes = changes,
        .force = options->force,
        .first_step = options->first_step,
        .steps = must_allocate(changes->count + 1, sizeof *plan->steps),
        .slots = must_allocate(ledger->slot_count + 1, sizeof *plan->slots),
        .items = must_allocate(ledger->item_count + 1, sizeof(struct step *)),
        .inodes.value_size = sizeof(struct item *),
    };
    read_marks(plan);
    link_steps(plan);
    plan_locate(plan);
    for (size_t i = 0; i < changes->count; i++) {
        judge(plan, &plan->steps[i], options->force);
        if (changes->all[i].fold == FOLD_AGENT)
            spare_agent_state(plan, &plan->steps[i], options->paths);
    }
    if (options->verbatim)
        plan_choose(plan, options->paths);
    else
        judge_together(plan, options->paths);
    plan_hold_back(plan);
    reader_dismiss();
}

void undo_plan_free(struct undo_plan *plan)
{
    for (size_t i = 0; plan->steps && i < plan->changes->count; i++) {
        state_free(&plan->steps[i].found);
        free(plan->steps[i].holder);
    }
    units_free(plan);
    ballast_drop(&plan->ballast);
    free(plan->repositories);
    free(plan->steps);
    free(plan->slots);
    free(plan->items);
    map_free(&plan->inodes);
    *plan = (struct undo_plan){0};
}

bool step_is_notable(const struct step *step)
{
    return step->chosen &&
           (step->outlook == STEP_FAILED ||
            (step_is_listed(step) && (step->applied || step->outlook != STEP_DONE)));
}
