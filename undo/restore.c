/*
 * Carries out a plan, in an order that needs no search: what the run made goes first, from the
 * leaves up; then the old tree is built again from the root down, so that nothing is ever moved
 * into itself; files get their contents; and folders get their modes
 * and times last, when nothing more will enter them.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/reach.h"
#include "rules/masks.h"
#include "undo/other_names.h"
#include "undo/restore_parts.h"
#include "undo/state_apply.h"
#include "undo/store/progress.h"

enum {
    PROGRESS_MILLISECONDS = 1000,
    FIRST_PORTION = 16 << 10, /* of the ballast, for a step that finds no room */
};

struct undoing {
    struct restorer restorer;
    struct undo_plan *plan;
    struct step **older; /* the steps that have an old path, in the order of those */
    size_t older_count;
    struct other_names strays;
    size_t due, taken;
    int64_t reported; /* when progress was last shown */
};

static bool is_due(const struct step *step)
{
    return step->chosen && step->outlook == STEP_DUE;
}

static bool may_show(const struct intent *intent, const char *path, const struct stat *status,
                     bool is_own)
{
    (void)is_own;
    (void)path, (void)status;
    return !((const struct restorer *)intent->context)->private;
}

static void take_up(struct undoing *undoing, const struct step *step)
{
    undoing->restorer.careful =
        step->forced || (!undoing->plan->force && step->keeping == KEEP_SURELY);
    undoing->restorer.intent.insists = undoing->restorer.careful;
    undoing->restorer.precious = step->forced;
    undoing->restorer.intent.discards = step->keeping == KEEP_NOTHING;
    /* No run has seen what you wrote there since, which may be a credential. */
    undoing->restorer.private = change_is_private(step->change) ||
                                (step->forced && mask_format_by_name(change_path(step->change)));
}

static const char *reason_for(const struct undo_plan *plan, int failure)
{
    if (failure == -ENOBUFS && !plan->force)
        return "what is there now could not be saved first; --force goes on without";
    return failure == -ENOBUFS   ? "what is there now could not be saved first"
           : failure == -EBADMSG ? "the saved content is damaged"
           : failure == -ENOLINK ? "another file has its name, and a change would reach that "
                                   "file's other hard links"
           : failure == -ENOKEY  ? "its content may not be the old one, so it does not get the old "
                                   "owner, mode and attributes"
                                 : strerror(-failure);
}

static void conclude(struct undoing *undoing, struct step *step, int result)
{
    if (is_due(step)) {
        step->applied = true;
        step->outlook = STEP_DONE;
        undoing->taken++;
    }
    if (result < 0) {
        step->chosen = true;
        step->outlook = STEP_FAILED;
        step->reason = reason_for(undoing->plan, result);
    }
    if (clock_milliseconds() - undoing->reported >= PROGRESS_MILLISECONDS) {
        undoing->reported = clock_milliseconds();
        say("undoing: %zu of %zu", undoing->taken, undoing->due);
    }
}

static bool lacks_room(int result)
{
    return result == -ENOSPC || result == -EDQUOT;
}

static void want_more_room(const struct undo_plan *plan, const struct step *step, int64_t bytes)
{
    if (!bytes)
        return;
    plan->ballast.disks[step->disk].wanted += bytes;
    ballast_adjust(&plan->ballast);
}

/* Has `act` take the step, with more of the ballast at each try, and holds what is then left. */
static int attempt(struct undoing *undoing, struct step *step,
                   int (*act)(struct undoing *, struct step *))
{
    const struct ballast *ballast = &undoing->plan->ballast;
    int64_t portion = FIRST_PORTION;
    int result;

    take_up(undoing, step);
    while ((lacks_room(result = act(undoing, step)) || result == -ENOBUFS) &&
           ballast_give(ballast, portion))
        portion *= 2;
    ballast_adjust(ballast);
    return result;
}

static int remove_one(struct undoing *undoing, struct step *step)
{
    AUTO_FREE char *path = plan_path(undoing->plan, step, step->position);

    return path ? restore_remove(&undoing->restorer, path) : -ENOENT;
}

/* A folder may still hold what is to be moved out of it, until the `last` try. */
static void remove_created(struct undoing *undoing, bool last)
{
    for (size_t i = undoing->plan->changes->count; i-- > 0;) {
        struct step *step = &undoing->plan->steps[i];

        if (!is_due(step) || step->change->kind != CHANGE_CREATED)
            continue;

        int result = attempt(undoing, step, remove_one);
        if (result == 0)
            step->position = NOWHERE;
        if (result != -ENOTEMPTY || last)
            conclude(undoing, step, result);
    }
}

static int move(struct undoing *undoing, struct step *step, enum position position)
{
    AUTO_FREE char *from = plan_path(undoing->plan, step, step->position);
    AUTO_FREE char *to = plan_path(undoing->plan, step, position);
    int result = from && to ? restore_move(&undoing->restorer, from, to) : -ENOENT;

    if (result == 0)
        step->position = position;
    return result;
}

static int clear_home(struct undoing *undoing, const struct step *step, const char *home)
{
    struct step *other = undoing->plan->slots[step->change->from->id].arriving;
    struct stat status;

    if (other && other != step && other->position == AT_END)
        return is_due(other) ? move(undoing, other, SET_ASIDE) : -EEXIST;
    if (reach_stat(home, &status) < 0)
        return 0;
    return step->forced ? restore_remove(&undoing->restorer, home) : -EEXIST;
}

static bool is_on_overlay(const char *path)
{
    struct statfs system;

    return statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Whether a file that was never saved can be shown to hold what it did before the run. */
static bool is_untouched(const struct ledger *ledger, const struct step *step, const char *path)
{
    const struct item *item = step->change->item;
    const struct state *before = &item->before, *found = &step->found;

    if (item->content != CONTENT_UNTOUCHED || ledger->stopped || !state_same_shape(found, before))
        return false;
    if (state_same_file(found, before) && !ledger->late && !step->forced)
        return true;
    /* Only a file's owner can forge its time. */
    return state_same_time(found, before) &&
           (found->uid == before->uid || state_same_file(found, before) ||
            (found->inode == before->inode && !ledger->late && is_on_overlay(path)));
}

static int mend_in_place(struct undoing *undoing, const struct step *step, const char *path)
{
    const struct change *change = step->change;
    const struct item *item = change->item;
    /* Where the content stays as it is, a time that would belie it is not put back. */
    bool times = item_is_saved(item) ||
                 (!change->loss && !step->forced && state_same_shape(&step->found, &item->before));
    bool lends = state_lends_rights(&step->found, &item->before);

    if (lends && !item_is_saved(item) &&
        !is_untouched(&undoing->plan->changes->journal.ledger, step, path))
        return -ENOKEY;
    /* Whoever put another file here may still have it open. */
    if (lends && item_is_saved(item) && !state_same_file(&step->found, &item->before))
        return restore_file(&undoing->restorer, change->from, path, NULL);
    /* A later run can have linked any file here, such as one of a real cache. */
    if (step->forced && state_is(&step->found, S_IFREG) && step->found.links > 1 &&
        !state_same_file(&step->found, &item->before))
        return item_is_saved(item) ? restore_file(&undoing->restorer, change->from, path, NULL)
                                   : -ENOLINK;

    int result = item_is_saved(item) ? restore_content(&undoing->restorer, item, path) : 0;
    /* A program that is running can be replaced, though not written. */
    if (result == -ETXTBSY)
        return restore_file(&undoing->restorer, change->from, path, NULL);
    if (result < 0)
        return result;
    restore_mark(&undoing->restorer, item->id);
    return restore_metadata(&undoing->restorer, &item->before, path, times);
}

/* Whether the step's file is still there to be put right, and need not be made again. */
static bool survives(const struct step *step)
{
    const struct change *change = step->change;
    const struct state *before = &change->item->before;

    if (step->position == NOWHERE || !state_same_type(&step->found, before))
        return false;
    if (state_is(before, S_IFDIR))
        return true;
    if (!change->to || change_replaces(change))
        return false;
    if (!state_is(before, S_IFREG))
        return state_same_shape(&step->found, before);
    /* Writing into a file that someone has linked here since would change its other names too. */
    bool is_anothers =
        step->forced && step->found.links > 1 && !state_same_file(&step->found, &change->to->after);
    return !(item_is_saved(change->item) && (is_anothers || step_is_linked_since(step)));
}

/* Only moves it, or makes it if it is a folder. */
static int bring_home(struct undoing *undoing, struct step *step)
{
    const struct item *item = step->change->item;
    AUTO_FREE char *home = plan_path(undoing->plan, step, AT_HOME);
    bool whole = survives(step);
    int result = home ? 0 : -ENOENT;

    if (result == 0 && (step->position != AT_HOME || (!whole && item_is_folder(item))))
        result = clear_home(undoing, step, home);
    if (result == 0 && step->position != AT_HOME && step->position != NOWHERE)
        result = move(undoing, step, AT_HOME);
    if (result == 0 && !whole && item_is_folder(item) &&
        (result = restore_folder(&undoing->restorer, home)) == 0)
        step->position = AT_HOME;
    return result;
}

/* A step stays due unless that fails. */
static void bring_all_home(struct undoing *undoing)
{
    for (size_t i = 0; i < undoing->older_count; i++) {
        struct step *step = undoing->older[i];
        int result = is_due(step) ? attempt(undoing, step, bring_home) : 0;

        if (result < 0)
            conclude(undoing, step, result);
    }
}

static int mend(struct undoing *undoing, struct step *step)
{
    AUTO_FREE char *home = plan_path(undoing->plan, step, AT_HOME);
    int result = home ? mend_in_place(undoing, step, home) : -ENOENT;

    restore_mark(&undoing->restorer, 0);
    return result;
}

static char *mend_stray(struct undoing *undoing, const struct item *item)
{
    const char *path = other_names_path(&undoing->strays, item);

    if (!path || (state_is(&item->before, S_IFREG) && !item_is_saved(item)))
        return NULL;
    if (item_is_saved(item) && restore_content(&undoing->restorer, item, path) < 0)
        return NULL;
    restore_mark(&undoing->restorer, item->id);

    int result = restore_metadata(&undoing->restorer, &item->before, path, true);
    restore_mark(&undoing->restorer, 0);
    return result < 0 ? NULL : must_copy(path);
}

/* Another name of the same file, which is as it was before the run; or NULL. */
static char *find_twin(struct undoing *undoing, const struct item *item)
{
    for (const struct step *other = undoing->plan->items[item->id]; other; other = other->next_name)
        if (other->change->from && other->outlook == STEP_DONE && other->position == AT_HOME &&
            (other->applied || state_same(&other->found, &item->before)))
            return plan_path(undoing->plan, other, AT_HOME);
    return mend_stray(undoing, item);
}

/* Where a disk cannot hold both for a moment, the run's file can become the old one. */
static bool can_be_written_over(const struct step *step)
{
    const struct item *item = step->change->item;

    return step->position == AT_HOME && state_is(&step->found, S_IFREG) && step->found.links == 1 &&
           item_is_saved(item) && !state_lends_rights(&step->found, &item->before);
}

static int make_again(struct undoing *undoing, struct step *step)
{
    AUTO_FREE char *home = plan_path(undoing->plan, step, AT_HOME);
    AUTO_FREE char *twin = find_twin(undoing, step->change->item);
    int result = home ? restore_file(&undoing->restorer, step->change->from, home, twin) : -ENOENT;
    if (result == -ENOSPC && !twin && can_be_written_over(step))
        result = mend_in_place(undoing, step, home);
    if (result == 0)
        step->position = AT_HOME;
    return result;
}

static bool holds_unfinished(const struct undo_plan *plan, const struct item *folder)
{
    for (const struct slot *slot = folder->slots; slot; slot = slot->next) {
        const struct plan_slot *steps = &plan->slots[slot->id];

        if (steps->leaving != steps->arriving &&
            ((steps->leaving && steps->leaving->position != AT_HOME) ||
             (steps->arriving && steps->arriving->position == AT_END)))
            return true;
    }
    return false;
}

/* Its time goes back only if all its names have, and nobody else has changed it since the run. */
static void finish_folder(struct undoing *undoing, struct step *step)
{
    const struct undo_plan *plan = undoing->plan;
    const struct change *change = step->change;
    const struct state *before = &change->item->before, *found = &step->found;
    AUTO_FREE char *path = plan_path(plan, step, step->position);
    bool made = !state_is(found, S_IFDIR);
    bool widened = plan->resumed && (found->mode | S_IRWXU) == (before->mode | S_IRWXU) &&
                   step->chosen && (step->outlook == STEP_DONE || step->outlook == STEP_DUE);
    bool access = widened || (is_due(step) && (made || !change->to || change->differences));
    bool untouched = made || plan->resumed || found->ctime_us <= plan->last_undo_us ||
                     (change->to && state_same_time(found, &change->to->after));
    bool times = untouched && (step->disturbed || change->actor) &&
                 (step->chosen || !change->actor) && !holds_unfinished(plan, change->item);
    struct state wanted = access ? *before : *found;

    undoing->restorer.careful = undoing->restorer.intent.insists = false;
    wanted.atime = before->atime;
    wanted.atime_ns = before->atime_ns;
    wanted.mtime = before->mtime;
    wanted.mtime_ns = before->mtime_ns;
    conclude(undoing, step,
             path && (access || times) && state_is(&wanted, S_IFDIR)
                 ? restore_metadata(&undoing->restorer, &wanted, path, times)
                 : 0);
}

static int compare_old_paths(const void *a, const void *b)
{
    return path_compare((*(struct step *const *)a)->change->old_path,
                        (*(struct step *const *)b)->change->old_path);
}

/*
 * A file that finds no room waits for the `last` try, when the others have freed what they can.
 * With several names, a file must be mended under one before it is linked to another.
 */
static void put_files_right(struct undoing *undoing, bool last)
{
    for (int anew = 0; anew < 2; anew++) {
        for (size_t i = 0; i < undoing->older_count; i++) {
            struct step *step = undoing->older[i];
            const struct item *item = step->change->item;

            if (!is_due(step) || item_is_folder(item) || survives(step) == anew ||
                (anew && !last && item->before.links > 1))
                continue;

            want_more_room(undoing->plan, step, -step->need);

            int result = attempt(undoing, step, anew ? make_again : mend);
            if (lacks_room(result))
                want_more_room(undoing->plan, step, step->need);
            if (last || !lacks_room(result))
                conclude(undoing, step, result);
        }
    }
}

static void take_steps(struct undoing *undoing)
{
    struct step **older = undoing->older;

    for (size_t i = 0; i < undoing->older_count; i++)
        if (is_due(older[i]) && !survives(older[i]))
            other_names_want(&undoing->strays, older[i]->change->item);
    other_names_judge(&undoing->strays);
    remove_created(undoing, false);
    bring_all_home(undoing);
    other_names_find(&undoing->strays);
    put_files_right(undoing, false);
    put_files_right(undoing, true);
    remove_created(undoing, true);
    for (size_t i = 0; i < undoing->plan->changes->count; i++) {
        struct step *step = &undoing->plan->steps[i];

        if (step->position == SET_ASIDE && move(undoing, step, AT_END) < 0)
            step->reason = "it could not be put back, and is set aside as .sysgate-undo-*";
    }
    for (size_t i = undoing->older_count; i-- > 0;)
        if (item_is_folder(older[i]->change->item))
            finish_folder(undoing, older[i]);
}

/* Any ctime up to this mark's may be an undo's doing. */
static void mark_latest(void)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *path = state ? path_join(state, UNDO_LATEST) : NULL;
    AUTO_CLOSE int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    struct timespec now[2];

    clock_gettime(CLOCK_REALTIME, &now[0]);
    now[1] = now[0];
    if (fd >= 0)
        futimens(fd, now);
}

int restore(struct undo_plan *plan, struct saver *saver, struct error *error)
{
    int store = plan->changes->journal.folder;
    AUTO_FREE char *exe = realpath("/proc/self/exe", NULL);
    AUTO_FREE struct step **older = must_allocate(plan->changes->count + 1, sizeof(struct step *));
    AUTO_CLOSE int mark = open_resolving(store, UNDO_UNFINISHED, O_WRONLY | O_CREAT, 0600, 0);
    struct undoing undoing = {
        .restorer = {plan,
                     saver,
                     {getpid(), exe, may_show, .context = &undoing.restorer},
                     .mark = mark},
        .plan = plan,
        .older = older,
        .strays = {plan, .by_inode.value_size = sizeof(struct stray)},
        .reported = clock_milliseconds(),
    };

    if (mark < 0)
        return error_system(error, mark, "cannot write to the run's store");
    restore_mark(&undoing.restorer, plan->half_done);
    for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        undoing.due += is_due(step);
        if (step->change->from)
            older[undoing.older_count++] = step;
    }
    qsort(older, undoing.older_count, sizeof(struct step *), compare_old_paths);
    /* An undo is in a temp folder only to put back what the run took from there. */
    saver_serve_undo(saver);
    PACED(.doing = "undoing");
    take_steps(&undoing);
    other_names_free(&undoing.strays);
    mark_latest();
    unlinkat(store, UNDO_UNFINISHED, 0);
    return 0;
}
