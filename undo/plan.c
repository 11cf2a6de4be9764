/* Finds where a run's files are now, and judges each change: done, due, or in conflict. */
#include "undo/plan.h"

#include <fcntl.h>
#include <inttypes.h>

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
#include "undo/store/git_index.h"
#include "undo/units.h"

static const char changed_since[] = "it has changed since the run";
static const char gone_since[] = "it has been removed since the run";
static const char taken_since[] = "something else is there now";

struct aside_name {
    char text[40];
};

/* The same each time, so that an undo finds what an interrupted one set aside. */
static struct aside_name aside_name(const struct slot *slot)
{
    struct aside_name name;

    snprintf(name.text, sizeof name.text, ".sysgate-undo-%" PRId64, slot->id);
    return name;
}

static char *path_in(const struct undo_plan *plan, const struct item *folder, const char *name)
{
    const struct item *root = plan->changes->journal.ledger.items[0];
    char text[2 * LONGEST_PATH];
    size_t start = sizeof text;
    struct aside_name aside;

    for (size_t length; (length = strlen(name)) < start;) {
        start -= length;
        memcpy(text + start, name, length);
        text[--start] = '/';
        if (folder == root)
            return must_copy_bytes(text + start, sizeof text - start);

        const struct step *step = plan->items[folder->id];
        if (!step || step->position == NOWHERE)
            break;

        const struct slot *slot = step->position == AT_HOME ? step->change->from : step->change->to;
        aside = aside_name(slot);
        name = step->position == SET_ASIDE ? aside.text : slot->name;
        folder = slot->folder;
    }
    return NULL;
}

char *plan_slot_path(const struct undo_plan *plan, const struct slot *slot)
{
    return path_in(plan, slot->folder, slot->name);
}

char *plan_path(const struct undo_plan *plan, const struct step *step, enum position position)
{
    const struct slot *slot = position == AT_HOME ? step->change->from : step->change->to;

    if (position == NOWHERE)
        return NULL;
    return path_in(plan, slot->folder, position == SET_ASIDE ? aside_name(slot).text : slot->name);
}

static bool is_the_moved(const struct step *step, const struct state *found)
{
    return step && step->change->kind == CHANGE_RENAMED &&
           state_same_file(found, &step->change->to->after);
}

/* Whose is what stands at a slot? Only what was renamed is known by inode; the rest, by its name.
 */
static struct step *owner_of(const struct plan_slot *slot, const struct state *found,
                             enum position *position)
{
    struct step *leaving = slot->leaving, *arriving = slot->arriving;
    bool as_left = arriving && state_same_type(found, &arriving->change->to->after);

    *position = AT_HOME;
    if (leaving == arriving || is_the_moved(leaving, found))
        return leaving;

    bool came_back = leaving && (leaving->change->kind == CHANGE_REMOVED || leaving->guess_home) &&
                     state_same_type(found, &leaving->change->item->before);
    *position = AT_END;
    if (is_the_moved(arriving, found) ||
        (as_left && (arriving->change->kind == CHANGE_CREATED
                         ? !came_back || state_same_file(found, &arriving->change->to->after)
                         : arriving->guess_end)))
        return arriving;
    *position = AT_HOME;
    return came_back ? leaving : NULL;
}

/* Returns the step that it located, if any. */
static struct step *survey_name(const struct undo_plan *plan, const struct slot *slot, int folder,
                                bool aside)
{
    const struct plan_slot *steps = &plan->slots[slot->id];
    AUTO_STATE struct state found = {0};
    enum position position = SET_ASIDE;

    if (aside ? !steps->leaving || steps->leaving == steps->arriving || !steps->arriving
              : !steps->leaving && !steps->arriving)
        return NULL;
    if (state_read(folder, aside ? aside_name(slot).text : slot->name, &found) < 0)
        return NULL;

    struct step *step = aside ? steps->arriving : owner_of(steps, &found, &position);
    if (!step || step->position != NOWHERE ||
        (aside && !state_same_file(&found, &slot->after) &&
         !(plan->resumed && state_same_type(&found, &slot->after))))
        return NULL;
    step->position = position;
    step->found = found;
    found = (struct state){0};
    return step;
}

static void survey(struct undo_plan *plan)
{
    const struct ledger *ledger = &plan->changes->journal.ledger;
    AUTO_FREE const struct item **queue =
        must_allocate(plan->changes->count + 1, sizeof(struct item *));
    size_t count = 1;

    for (size_t i = 0; i < plan->changes->count; i++) {
        plan->steps[i].position = NOWHERE;
        state_free(&plan->steps[i].found);
    }
    queue[0] = ledger->items[0];
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = path_in(plan, queue[i], ".");
        AUTO_REACH struct reach reach = REACH_EMPTY;

        if (!path || reach_parent(&reach, path, S_IXUSR) < 0)
            continue;
        for (const struct slot *slot = queue[i]->slots; slot; slot = slot->next) {
            for (int aside = 1; aside >= 0; aside--) {
                const struct step *step = survey_name(plan, slot, reach.fd, aside);

                if (step && item_is_folder(step->change->item) && state_is(&step->found, S_IFDIR))
                    queue[count++] = step->change->item;
            }
        }
    }
}

/* Whether what stands at the step's end is just what another step would put back there. */
static bool is_end_explained(const struct undo_plan *plan, const struct step *step)
{
    const struct step *other = plan->slots[step->change->to->id].leaving;

    if (!other || other->position != AT_HOME)
        return false;
    return change_is_folder(other->change)
               ? other->change->kind == CHANGE_RENAMED || plan->resumed
               : state_same(&other->found, &other->change->item->before);
}

static bool is_mislaid(const struct step *step)
{
    return step->change->kind == CHANGE_RENAMED && step->position == NOWHERE;
}

/* Returns whether that is a new guess. */
static bool guess_end(const struct undo_plan *plan, struct step *step)
{
    if (!is_mislaid(step) || step->guess_end)
        return false;

    AUTO_FREE char *end = plan_path(plan, step, AT_END);
    step->guess_end = end && !is_end_explained(plan, step);
    return step->guess_end;
}

/* An editor, or the undo of a later run, may have put a new inode in a renamed one's place. */
static void locate(struct undo_plan *plan)
{
    struct step *end = plan->steps + plan->changes->count;

    for (bool again = true; again;) {
        survey(plan);
        again = false;
        for (struct step *step = plan->steps; step < end; step++)
            again |= guess_end(plan, step);

        /* Only when no end is left to try, or a folder could be taken for the one it displaced. */
        bool exhausted = !again;
        for (struct step *step = plan->steps; exhausted && step < end; step++)
            if (is_mislaid(step) && change_is_folder(step->change) && !step->guess_home)
                again = step->guess_home = true;
    }
}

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

/* A new ctime gives away even an edit that kept the size and the mtime. */
static bool is_as_left(const struct undo_plan *plan, const struct step *step)
{
    const struct state *after = &step->change->to->after, *found = &step->found;

    if (state_is(after, S_IFDIR))
        return state_is(found, S_IFDIR);

    /* A sysgate that was killed as it read a shut file has left that readable. */
    if (!(after->mode & S_IRUSR) && found->mode == (after->mode | S_IRUSR) &&
        state_same_shape(found, after) && state_same_time(found, after))
        return true;
    return (state_same(found, after) &&
            (found->ctime_us == after->ctime_us || plan_excuses_ctime(plan, found))) ||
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
    }
}

static void judge_use(const struct undo_plan *plan, struct step *step, struct holders *holders)
{
    bool at_stake = step->outlook == STEP_DUE && state_is(&step->found, S_IFREG);
    AUTO_FREE char *path = at_stake ? plan_path(plan, step, step->position) : NULL;
    AUTO_REACH struct reach reach = REACH_EMPTY;

    if (path && reach_parent(&reach, path, S_IXUSR) == 0)
        step->holder = holders_describe(holders, reach.fd, path_base_name(path));
    if (step->holder && step->change->listed)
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

static void read_marks(struct undo_plan *plan)
{
    AUTO_BUFFER struct buffer text = {.limit = 64};
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *latest = state ? path_join(state, UNDO_LATEST) : NULL;
    struct stat status;

    plan->resumed = file_read(plan->changes->journal.folder, UNDO_UNFINISHED, &text) == 0;
    plan->half_done = strtoll(buffer_text(&text), NULL, 10);
    if (latest && stat(latest, &status) == 0)
        plan->last_undo_us = status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000;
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
        .steps = must_allocate(changes->count + 1, sizeof *plan->steps),
        .slots = must_allocate(ledger->slot_count + 1, sizeof *plan->slots),
        .items = must_allocate(ledger->item_count + 1, sizeof(struct step *)),
        .inodes.value_size = sizeof(struct item *),
    };
    read_marks(plan);
    link_steps(plan);
    locate(plan);
    for (size_t i = 0; i < changes->count; i++)
        judge(plan, &plan->steps[i], options->force);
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
