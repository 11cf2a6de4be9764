/* Follows a run's changes in the ledger, and decides what each needs saved. */
#include <fcntl.h>
#include <sys/param.h>
#include <time.h>

#include "audit/reserve.h"
#include "audit/state_size.h"
#include "base/clock.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/open.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/snapshot/outsiders.h"
#include "supervisor/tracee/identity.h"

enum {
    /* The journal goes on when the store is full, to name what is lost, and at least this far. */
    JOURNAL_ALLOWANCE = 16 << 20,
    SEAL_BYTES_A_SLOT = 256,
    SHORT_JOURNAL = 16 << 10, /* that the reserve alone has room for */
};

struct spot spot_of(const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved);
    const char *rest = resolved->parent >= 0 && resolved->name && !resolved->dots && !resolved->held
                           ? text_after(resolved->name, path_base_name(path))
                           : NULL;

    return (struct spot){path, resolved->missing ? NULL : &resolved->status,
                         rest && !rest[strspn(rest, "/")] ? resolved->parent : -1, REACH_EMPTY};
}

struct saver *saver_create(const char *run_folder, const char *workspace, struct saver_caps caps)
{
    struct saver *saver = must_allocate(1, sizeof *saver);

    *saver = (struct saver){
        .run_folder = run_folder ? must_copy(run_folder) : NULL,
        .origins = ORIGINS_EMPTY,
        .caps = caps,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .copied = PTHREAD_COND_INITIALIZER,
        .inodes.value_size = sizeof(struct item *),
    };
    scope_init(&saver->scope, workspace);
    journal_init(&saver->journal);
    return saver;
}

void saver_track_outsiders(struct saver *saver)
{
    saver->journal.outsiders = saver->outsiders = outsiders_create(saver);
    saver->journal.review = &outsiders_review;
}

void saver_skip_caches(struct saver *saver, const struct caches *caches)
{
    saver->scope.caches = caches;
}

void saver_mark_agent_state(struct saver *saver, const struct agent_state *state)
{
    saver->agent_state = state;
}

void saver_withhold(struct saver *saver, struct buffer marks)
{
    saver->marks = marks;
}

void saver_free(struct saver *saver)
{
    buffer_free(&saver->marks);
    journal_close(&saver->journal);
    scope_free(&saver->scope);
    origins_free(&saver->origins);
    map_free(&saver->inodes);
    free(saver->trail.steps);
    free(saver->trail.path);
    free(saver->run_folder);
    free(saver->failure);
    free(saver);
}

void saver_serve_undo(struct saver *saver)
{
    saver->undoing = true;
    for (size_t i = 0; i < saver->scope.count; i++)
        saver->scope.regions[i].worth = WORTH_ALL;
}

/* A ledger that has missed one change cannot place the later ones. */
void saver_give_up(struct saver *saver, char *reason)
{
    if (saver->failure) {
        free(reason);
        return;
    }
    saver->failure = reason;
    journal_note(&saver->journal, (struct note){NOTE_STOP, .text = must_copy(reason)});
}

/* The run may fill the disk, and how it left each name must still be written down after that. */
static void prepare_room(struct saver *saver)
{
    const struct journal *journal = &saver->journal;
    off_t wanted = journal->length + (off_t)journal->ledger.slot_count * SEAL_BYTES_A_SLOT;

    if (wanted <= MAX(saver->prepared, SHORT_JOURNAL) || saver->finished)
        return;
    saver->prepared = wanted + wanted / 2;
    disk_allocate(journal->fd, FALLOC_FL_KEEP_SIZE, 0, saver->prepared);
}

/* Lines that find the disk full wait in memory, and are tried again with the next. */
void saver_flush(struct saver *saver)
{
    if (saver->journal.fd < 0)
        return;
    prepare_room(saver);

    int result = journal_flush(&saver->journal);
    bool waits = (saver->undoing || result == -ENOSPC || result == -EDQUOT) &&
                 saver->journal.unwritten.length < JOURNAL_ALLOWANCE;
    if (result < 0 && !waits)
        saver_give_up(saver, must_format("cannot write the journal: %s", strerror(-result)));
}

/* An undo goes on without, as it does if its journal cannot be written. */
static int store_marks(const struct saver *saver)
{
    if (!saver->marks.length)
        return 0;

    AUTO_CLOSE int fd =
        open_resolving(saver->journal.folder, MARKS_NAME, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);
    int result = fd < 0 ? fd : or_errno(fchmod(fd, 0600));

    while (result == 0 &&
           (result = file_write_all(fd, saver->marks.data, saver->marks.length)) == -ENOSPC &&
           reserve_draw(fd, saver->undoing))
        result = or_errno((int)lseek(fd, 0, SEEK_SET));
    return saver->undoing ? 0 : result;
}

bool saver_begin(struct saver *saver, struct intent *intent)
{
    const struct ledger *ledger = &saver->journal.ledger;

    if (!saver->run_folder)
        saver_give_up(saver, must_copy("the run has no folder in the state folder"));
    if (!saver->failure && saver->journal.fd < 0) {
        int result = journal_create(&saver->journal, saver->run_folder) ?: store_marks(saver);

        if (result < 0)
            saver_give_up(saver, must_format("cannot make the store: %s", strerror(-result)));
        else
            reserve_fill();
    }
    if (!saver->failure && !ledger->workspace)
        journal_note(&saver->journal, division_next_part(saver));
    if (saver->journal.length > MAX(saver->caps.run, JOURNAL_ALLOWANCE))
        saver_give_up(saver, must_copy("its journal alone filled the store (--undo-max-total)"));
    if (saver->failure)
        return false;

    const struct actor *last = ledger->actor;
    const char *exe = intent->exe ? intent->exe : "";
    uint32_t step = division_step_of(saver, intent);
    if (!last || last->pid != intent->pid || last->step != step || !text_equal(last->exe, exe))
        journal_note(&saver->journal, (struct note){NOTE_BY, .pid = intent->pid, .step = step,
                                                    .text = must_copy(exe)});
    intent->claims.actor = ledger->actor;
    return true;
}

int saver_save(struct saver *saver, struct intent *intent, const struct slot *slot,
               struct spot *spot, bool doomed)
{
    if (!slot || !slot->now || slot->now->content != CONTENT_UNTOUCHED)
        return 0;
    /* A transcript grows with every step, and no undo goes back to the middle of one. */
    if (state_is(&slot->now->before, S_IFREG) && division_knows_state(saver, slot, spot->path)) {
        journal_note(&saver->journal,
                     (struct note){NOTE_LOST, .item = slot->now->id,
                                   .text = must_copy("the agent's state is saved once in a run")});
        return 0;
    }
    return saver_save_content(saver, intent, slot->now, spot_folder(spot),
                              path_base_name(spot->path), doomed, slot->private);
}

/* For a file that is reached by a name which the ledger does not know it by, or by none. */
static int save_by_inode(struct saver *saver, struct intent *intent, struct item *item,
                         struct spot *spot)
{
    AUTO_STATE struct state found = {0};
    AUTO_REACH struct reach reach = REACH_EMPTY;
    const char *name = path_base_name(spot->path);

    if (item->content != CONTENT_UNTOUCHED)
        return 0;
    if (state_read(spot_folder(spot), name, &found) == 0 && state_same_file(&found, &item->before))
        return saver_save_content(saver, intent, item, spot->folder, name, false, false);

    /* That name is gone, so one of the ledger's must serve. */
    for (size_t i = 0; i < saver->journal.ledger.slot_count; i++) {
        const struct slot *slot = saver->journal.ledger.slots[i];
        AUTO_FREE char *path = slot->now == item ? ledger_path(&saver->journal.ledger, slot) : NULL;

        if (path && reach_parent(&reach, path, S_IXUSR) == 0)
            return saver_save_content(saver, intent, item, reach.fd, slot->name, false,
                                      slot->private);
    }
    return 0;
}

bool saver_covers(struct saver *saver, const char *path)
{
    return scope_holds(&saver->scope, path) || scope_has_admitted(&saver->scope, path) ||
           origins_follow(&saver->origins, path);
}

static void note_making(struct saver *saver)
{
    if (!saver->first_making_us)
        atomic_compare_exchange_strong(&saver->first_making_us, &(long long){0}, clock_files_us());
}

int saver_change(struct saver *saver, struct intent *intent, const struct resolved_path *resolved,
                 bool content)
{
    scope_admit(&saver->scope, resolved, NULL);

    bool in_scope = !resolved->nameless && saver_covers(saver, resolved_text(resolved));

    if (resolved->missing)
        note_making(saver);
    if (resolved->missing && !in_scope)
        origins_note(&saver->origins, NULL, resolved_text(resolved));
    /* Outside the scope, only another name of a file within it matters. */
    if (!in_scope && (resolved->missing || resolved_is(resolved, S_IFDIR)))
        return 0;
    if (!in_scope)
        far_links_recall(saver, intent, resolved);

    AS_SUPERVISOR;
    HOLD(&saver->mutex);
    AUTO_SPOT struct spot spot = spot_of(resolved);

    division_enter(saver, intent, spot.path, NULL);

    struct item *known = saver->finished ? NULL : saver_item_with_inode(saver, spot.status);
    int result = known && content ? saver_detach(saver, intent, known)
                                  : saver_detach_earlier(saver, spot.status);

    if (known && !content && known->content == CONTENT_LINKED && !known->handled)
        journal_note(&saver->journal, (struct note){NOTE_HANDLED, .item = known->id});
    in_scope = in_scope && !saver->finished &&
               (outsiders_know_name(saver, resolved) || spot_is_named(&spot));
    outsiders_begin(intent, resolved, NULL, false);
    if (!in_scope)
        outsiders_check_file(saver, intent, &spot, content);
    if (result == 0 && (in_scope || known) && saver_begin(saver, intent)) {
        const struct slot *slot = in_scope ? saver_claim(saver, intent, &spot) : NULL;

        if (in_scope)
            outsiders_check_file(saver, intent, &spot, content);
        if (content && slot && slot->now)
            result = saver_save(saver, intent, slot, &spot, false);
        else if (content && known)
            result = save_by_inode(saver, intent, known, &spot);
        if (result == 0 && slot)
            outsiders_check_copy(saver, intent, &spot, slot->now);
        if (result == 0)
            saver_touch(saver, slot);
    }
    saver_flush(saver);
    intent->unsaved = resolved_text(resolved);
    if (result == 0 && content && (in_scope || known))
        return saver_check_unrecorded(saver, intent, resolved);
    return result;
}

bool saver_holds_by_link(struct saver *saver, const struct stat *status)
{
    HOLD(&saver->mutex);
    const struct item *item = saver->finished ? NULL : saver_item_with_inode(saver, status);

    return item ? item->content == CONTENT_LINKED : division_find_link(saver, status) != NULL;
}

static void conclude(struct saver *saver, struct intent *intent, long result)
{
    const struct claims *claims = &intent->claims;
    AS_SUPERVISOR;
    HOLD(&saver->mutex);

    division_leave(saver, intent, result);
    if (saver->finished || (!claims->actor && !claims->visits))
        return;
    if (result >= 0 && claims->arrival && saver_begin(saver, intent))
        saver_note_arrival(saver, intent);
    if (result < 0 && claims->moving)
        journal_note(&saver->journal, (struct note){.op = NOTE_CANCEL});
    if (result < 0 && claims->linked)
        saver_release(saver, claims->linked);
    saver_settle_claims(saver, claims, result);
    outsiders_conclude(saver, intent, result);
    saver_flush(saver);
}

void saver_conclude(struct saver *saver, struct intent *intent, long result)
{
    if (intent->claims.actor || intent->claims.visits || intent->claims.entered)
        conclude(saver, intent, result);
    free(intent->claims.visits);
    free(intent->claims.slots);
    free(intent->claims.arrival);
    intent->claims = (struct claims){0};
}

bool saver_has_saved(struct saver *saver, const struct resolved_path *doomed)
{
    HOLD(&saver->mutex);
    const struct item *item =
        doomed && !doomed->missing ? saver_item_with_inode(saver, &doomed->status) : NULL;

    return !saver->failure && !(item && item->loss);
}

bool saver_has_kept(struct saver *saver, const struct resolved_path *doomed)
{
    HOLD(&saver->mutex);
    const struct item *item =
        doomed && !doomed->missing ? saver_item_with_inode(saver, &doomed->status) : NULL;
    AUTO_CLOSE int saved =
        item && item_is_saved(item) ? journal_open_content(&saver->journal, item) : -ENOENT;

    return !saver->journal.unwritten.length && saved != -ENOKEY;
}

const char *saver_finish(struct saver *saver, struct journal *out)
{
    HOLD(&saver->mutex);

    saver->finished = true;
    while (saver->copiers)
        pthread_cond_wait(&saver->copied, &saver->mutex);
    division_finish(saver);
    if (saver->division)
        outsiders_abandon(saver->journal.outsiders);
    state_size_add(saver->stored);
    *out = saver->journal;
    journal_init(&saver->journal);
    return saver->failure;
}
