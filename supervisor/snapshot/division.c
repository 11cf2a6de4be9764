/* Ends one part of the journal and begins the next. */
#include <sys/file.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/snapshot/outsiders_parts.h"
#include "supervisor/snapshot/prune.h"
#include "supervisor/tracee/identity.h"

enum {
    /* For a change that is stuck in the kernel. A long copy is waited for. */
    PATIENCE_SECONDS = 2,
    /* Two steps that take turns at a file would have it copied at every turn. */
    MOST_DISPUTES = 16,
};

/* How many of the changes under way are this thread's, since one can lead to another. */
static _Thread_local size_t own_changes;

void division_start(struct saver *saver, uint32_t usual_step)
{
    saver->division = must_allocate(1, sizeof *saver->division);
    *saver->division = (struct division){usual_step, .turned = PTHREAD_COND_INITIALIZER,
                                         .kept_fd = -1, .linked.value_size = sizeof(struct storage),
                                         .far_links.value_size = sizeof(char *)};
}

uint32_t division_step_of(const struct saver *saver, const struct intent *intent)
{
    return saver->division ? intent->step ?: saver->division->usual_step : 0;
}

struct note division_next_part(struct saver *saver)
{
    struct division *division = saver->division;

    return (struct note){NOTE_BEGIN, UNDO_FORMAT, .text = must_copy(saver->scope.workspace),
                         .part = division ? ++division->part : 0,
                         .step = division ? division->step : 0};
}

static void await_opening(struct saver *saver)
{
    while (saver->division->is_shut && !own_changes)
        pthread_cond_wait(&saver->division->turned, &saver->mutex);
}

/* Returns whether the changes under way have ended. Either way, open_again() must follow. */
static bool shut(struct saver *saver)
{
    struct division *division = saver->division;
    struct timespec deadline;
    int waited = 0;

    await_opening(saver);
    division->is_shut = true;
    while (division->changes_under_way && (waited != ETIMEDOUT || saver->copiers)) {
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        waited = pthread_cond_timedwait(&division->turned, &saver->mutex, &deadline);
    }
    return !division->changes_under_way;
}

static void open_again(struct saver *saver)
{
    open_files_carry(saver);
    saver_flush(saver);
    saver->division->is_shut = false;
    pthread_cond_broadcast(&saver->division->turned);
}

/* What later parts need to know of this one. */
static void remember(struct division *division, const struct changes *changes)
{
    const struct ledger *ledger = &changes->journal.ledger;

    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        division->has_lost |= change->loss != NULL;
        if (change->fold == FOLD_AGENT && change->listed && change->path)
            map_add(&division->old_state, change->path, strlen(change->path));
    }
    for (size_t i = 0; i < ledger->item_count; i++) {
        const struct item *item = ledger->items[i];

        if (item->content == CONTENT_LINKED)
            *(struct storage *)map_add(&division->linked, &item->before.inode, sizeof(int64_t)) =
                item->storage;
    }
}

static void forget_ledger(struct saver *saver, struct changes *changes)
{
    struct journal *journal = &saver->journal;
    const struct ledger *ledger = &changes->journal.ledger;

    for (size_t i = 0; journal->outsiders && i < ledger->slot_count; i++)
        outsiders_remember(journal->outsiders, ledger->slots[i], 0, NULL);
    *journal = changes->journal;
    ledger_init(&journal->ledger);
    changes->journal = (struct journal){changes->journal.ledger, .folder = -1, .fd = -1};
    changes_free(changes);
    map_free(&saver->inodes);
    saver->inodes = (struct map){.value_size = sizeof(struct item *)};
    saver->trail.count = 0;
}

/* A ledger that has stopped stays as it is, to the end of the run. */
static void end_part(struct saver *saver, bool goes_on)
{
    if (!saver->journal.ledger.workspace || saver->failure)
        return;
    if (!saver->finished)
        open_files_gather(saver);
    saver->journal.goes_on = goes_on;

    struct changes changes = {.journal = saver->journal};
    changes_list(&changes);
    keep_left_files(saver, &changes);
    prune_and_seal(&changes, &saver->stored);
    remember(saver->division, &changes);
    forget_ledger(saver, &changes);
}

static void note_step(struct saver *saver, uint32_t step)
{
    if (saver->journal.fd >= 0)
        journal_note(&saver->journal,
                     (struct note){NOTE_STEP, .step = step, .time_us = clock_calendar_us()});
}

static void turn_part(struct saver *saver)
{
    if (own_changes)
        return;
    if (shut(saver) && !saver->finished)
        end_part(saver, true);
    open_again(saver);
}

void division_begin_step(struct saver *saver, uint32_t step, bool is_command)
{
    struct division *division = saver->division;
    bool shuts = !own_changes;
    AS_SUPERVISOR;
    HOLD(&saver->mutex);

    if (shuts && shut(saver) && !saver->finished)
        end_part(saver, true);
    for (; division->step < step; division->step++) {
        division->steps = array_grow(division->steps, division->step, sizeof *division->steps);
        division->steps[division->step] = (struct step_state){is_command, .is_running = is_command};
    }
    division->disputes = 0;
    note_step(saver, step);
    if (shuts)
        open_again(saver);
}

void division_end_step(struct saver *saver, uint32_t step)
{
    struct division *division = saver->division;
    AS_SUPERVISOR;
    HOLD(&saver->mutex);

    if (step && step <= division->step)
        division->steps[step - 1].is_running = false;
    if (saver->journal.ledger.workspace)
        turn_part(saver);
}

static bool is_another_steps(const struct ledger *ledger, const char *path, uint32_t step)
{
    AUTO_FREE char *names = must_copy(path);
    const struct item *folder = ledger->items[0];
    const struct slot *slot = NULL;
    char *rest = names;

    for (const char *name; (name = strtok_r(rest, "/", &rest)); folder = slot->now)
        if (!item_is_folder(folder) || !(slot = ledger_find(ledger, folder, name)))
            return false;
    return slot && slot->actor && slot->actor->step && slot->actor->step != step && !slot->carried;
}

void division_enter(struct saver *saver, struct intent *intent, const char *path, const char *other)
{
    struct division *division = saver->division;
    const struct ledger *ledger = &saver->journal.ledger;
    uint32_t step = division_step_of(saver, intent);

    if (!division || intent->claims.entered)
        return;
    await_opening(saver);
    if (intent->step && division->disputes < MOST_DISPUTES &&
        (is_another_steps(ledger, path, step) ||
         (other && is_another_steps(ledger, other, step)))) {
        division->disputes++;
        turn_part(saver);
    }
    intent->claims.entered = true;
    division->changes_under_way++;
    own_changes++;
}

void division_leave(struct saver *saver, struct intent *intent, long result)
{
    struct division *division = saver->division;
    uint32_t step = division_step_of(saver, intent);

    if (!intent->claims.entered)
        return;
    if (result >= 0 && intent->claims.count && step && step <= division->step)
        division->steps[step - 1].has_changed = true;
    own_changes--;
    if (--division->changes_under_way == 0 && division->is_shut)
        pthread_cond_broadcast(&division->turned);
}

const char *division_pause(struct saver *saver, uint32_t *busy)
{
    const struct division *division = saver->division;
    HOLD(&saver->mutex);
    bool is_still = shut(saver);

    *busy = 0;
    for (uint32_t step = division->step; step > 0 && !*busy; step--)
        if (division->steps[step - 1].is_running && division->steps[step - 1].has_changed)
            *busy = step;
    if (!is_still)
        return "it is in the middle of a change";
    if (saver->finished)
        return NULL;
    end_part(saver, false);
    saver_flush(saver);
    if (saver->failure || saver->journal.unwritten.length)
        return saver->failure ?: "its journal cannot be written, as the disk is full";
    flock(saver->journal.fd, LOCK_UN);
    return NULL;
}

void division_resume(struct saver *saver)
{
    HOLD(&saver->mutex);

    flock(saver->journal.fd, LOCK_EX | LOCK_NB);
    open_again(saver);
}

/* A worker that is stuck in a change never concludes it, as the saver is finished. */
void division_finish(struct saver *saver)
{
    if (!saver->division || saver->journal.fd < 0 || saver->failure)
        return;
    end_part(saver, false);
    note_step(saver, 0);

    int result = journal_flush(&saver->journal);
    if (result < 0)
        saver->failure = must_format("cannot write the journal: %s", strerror(-result));
    else if (ftruncate(saver->journal.fd, saver->journal.length) == 0)
        saver->prepared = 0;
}

bool division_has_lost(const struct saver *saver)
{
    return saver->division && saver->division->has_lost;
}

const struct storage *division_find_link(const struct saver *saver, const struct stat *status)
{
    int64_t inode = status && saver->division ? state_inode(status->st_ino) : 0;
    const struct storage *storage =
        inode ? map_find(&saver->division->linked, &inode, sizeof inode) : NULL;
    struct stat stored;

    if (!storage || fstatat(saver->journal.folder,
                            journal_content_name(&(struct item){.storage = *storage}).text, &stored,
                            AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    return file_key_is(&(struct file_key){stored.st_dev, stored.st_ino}, status) ? storage : NULL;
}

bool division_knows_state(const struct saver *saver, const struct slot *slot, const char *path)
{
    return slot->agents && saver->division &&
           map_find(&saver->division->old_state, path, strlen(path));
}
