/* Follows a run's changes in the ledger, and decides what each needs saved. */
#include <fcntl.h>
#include <sys/param.h>
#include <time.h>

#include "audit/reserve.h"
#include "audit/state_size.h"
#include "base/disk.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/outsiders.h"
#include "supervisor/tracee/identity.h"

enum {
    /* The journal goes on when the store is full, to name what is lost, and at least this far. */
    JOURNAL_ALLOWANCE = 16 << 20,
    SEAL_BYTES_A_SLOT = 256,
    SHORT_JOURNAL = 16 << 10, /* that the reserve alone has room for */
};

static struct spot spot_of(const struct resolved_path *resolved)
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

void saver_look_out(struct saver *saver)
{
    saver->journal.outsiders = outsiders_create(saver);
    saver->journal.review = &outsiders_review;
}

void saver_free(struct saver *saver)
{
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
static void flush(struct saver *saver)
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

static bool begin(struct saver *saver, struct intent *intent)
{
    const struct ledger *ledger = &saver->journal.ledger;

    if (!saver->run_folder)
        saver_give_up(saver, must_copy("the run has no folder in the state folder"));
    if (!saver->failure && !ledger->workspace) {
        int result = journal_create(&saver->journal, saver->run_folder, saver->scope.workspace);

        if (result < 0)
            saver_give_up(saver, must_format("cannot make the store: %s", strerror(-result)));
        else
            reserve_fill();
    }
    if (saver->journal.length > MAX(saver->caps.run, JOURNAL_ALLOWANCE))
        saver_give_up(saver, must_copy("its journal alone filled the store (--undo-max-total)"));
    if (saver->failure)
        return false;

    const struct actor *last = ledger->actor;
    const char *exe = intent->exe ? intent->exe : "";
    if (!last || last->pid != intent->pid || !text_equal(last->exe, exe))
        journal_note(&saver->journal,
                     (struct note){NOTE_BY, .pid = intent->pid, .text = must_copy(exe)});
    intent->claims.actor = ledger->actor;
    return true;
}

static int save(struct saver *saver, struct intent *intent, const struct slot *slot,
                struct spot *spot, bool doomed)
{
    if (!slot || !slot->now || slot->now->content != CONTENT_UNTOUCHED)
        return 0;
    return saver_save_content(saver, intent, slot->now, spot_folder(spot),
                              path_base_name(spot->path), doomed);
}

static int save_departing_file(struct saver *saver, struct intent *intent, struct slot *slot,
                               struct spot *spot)
{
    if (slot)
        saver_adopt(saver, slot, spot);
    return save(saver, intent, slot, spot, false);
}

static int save_doomed(struct saver *saver, struct intent *intent, struct slot *slot,
                       struct spot *spot)
{
    if (slot)
        saver_adopt(saver, slot, spot);

    struct item *item = slot && slot->now && !item_is_saved(slot->now) ? slot->now : NULL;
    int result = save(saver, intent, slot, spot, true);

    if (item && item->content == CONTENT_LINKED)
        intent->claims.linked = item;
    return result;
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
        return saver_save_content(saver, intent, item, spot->folder, name, false);

    /* That name is gone, so one of the ledger's must serve. */
    for (size_t i = 0; i < saver->journal.ledger.slot_count; i++) {
        const struct slot *slot = saver->journal.ledger.slots[i];
        AUTO_FREE char *path = slot->now == item ? ledger_path(&saver->journal.ledger, slot) : NULL;

        if (path && reach_parent(&reach, path, S_IXUSR) == 0)
            return saver_save_content(saver, intent, item, reach.fd, slot->name, false);
    }
    return 0;
}

static bool holds(struct saver *saver, const char *path)
{
    return scope_holds(&saver->scope, path) || scope_has_admitted(&saver->scope, path) ||
           origins_follow(&saver->origins, path);
}

/* By the clock that files are stamped with. */
static void note_making(struct saver *saver)
{
    struct timespec now;

    if (!saver->first_making_us && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0)
        atomic_compare_exchange_strong(&saver->first_making_us, &(long long){0},
                                       now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

int saver_change(struct saver *saver, struct intent *intent, const struct resolved_path *resolved,
                 bool content)
{
    scope_admit(&saver->scope, resolved, NULL);

    bool in_scope = !resolved->nameless && holds(saver, resolved_text(resolved));

    if (resolved->missing)
        note_making(saver);
    if (resolved->missing && !in_scope)
        origins_note(&saver->origins, NULL, resolved_text(resolved));
    /* Outside the scope, only another name of a file within it matters. */
    if (!in_scope && (resolved->missing || resolved_is(resolved, S_IFDIR)))
        return 0;

    AS_SUPERVISOR;
    HOLD(&saver->mutex);
    AUTO_SPOT struct spot spot = spot_of(resolved);
    struct item *known = saver->finished ? NULL : saver_item_with_inode(saver, spot.status);
    int result = known && content ? saver_detach(saver, intent, known) : 0;

    if (known && !content && known->content == CONTENT_LINKED && !known->handled)
        journal_note(&saver->journal, (struct note){NOTE_HANDLED, .item = known->id});
    in_scope = in_scope && !saver->finished && spot_is_named(&spot);
    outsiders_begin(intent, resolved, NULL, false);
    if (!in_scope)
        outsiders_check_file(saver, intent, &spot, content);
    if (result == 0 && (in_scope || known) && begin(saver, intent)) {
        const struct slot *slot = in_scope ? saver_claim(saver, intent, &spot) : NULL;

        if (in_scope)
            outsiders_check_file(saver, intent, &spot, content);
        if (content && slot && slot->now)
            result = save(saver, intent, slot, &spot, false);
        else if (content && known)
            result = save_by_inode(saver, intent, known, &spot);
        if (result == 0 && slot)
            outsiders_check_copy(saver, intent, &spot, slot->now);
        if (result == 0)
            saver_touch(saver, slot);
    }
    flush(saver);
    intent->unsaved = resolved_text(resolved);
    if (result == 0 && content && (in_scope || known))
        return saver_check_unrecorded(saver, intent, resolved);
    return result;
}

struct crossing {
    struct saver *saver;
    struct intent *intent;
};

static int save_departing(const struct sighting *sighting, void *context)
{
    const struct crossing *crossing = context;
    struct saver *saver = crossing->saver;
    struct stat status;
    AUTO_SPOT struct spot spot = {sighting->path, &status, sighting->folder, REACH_EMPTY};

    if (fstatat(spot.folder, path_base_name(spot.path), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;

    struct slot *slot = saver_claim(saver, crossing->intent, &spot);
    if (saver->failure)
        return -ECANCELED;
    return save_departing_file(saver, crossing->intent, slot, &spot) ?: 1;
}

static int note_arrived(const struct sighting *sighting, void *context)
{
    const struct crossing *crossing = context;
    struct stat status;
    bool found = fstatat(sighting->folder, path_base_name(sighting->path), &status,
                         AT_SYMLINK_NOFOLLOW) == 0;
    bool predates = found && crossing->intent->claims.returns;
    AUTO_SPOT struct spot spot = {sighting->path, predates ? &status : NULL, sighting->folder,
                                  REACH_EMPTY};
    const struct slot *slot = saver_claim(crossing->saver, crossing->intent, &spot);

    if (found && !predates) {
        spot.status = &status;
        saver_judge_reading(crossing->saver, crossing->intent, slot, &spot);
    }
    saver_touch(crossing->saver, slot);
    return crossing->saver->failure ? -ECANCELED : 1;
}

static bool note_move(struct saver *saver, enum note_op op, const struct slot *from,
                      const struct slot *to, const struct stat *status)
{
    return journal_note(
        &saver->journal,
        (struct note){op, .slot = from->id, .to = to ? to->id : 0,
                      .state.inode = status && op != NOTE_LINK ? state_inode(status->st_ino) : 0});
}

static int save_beneath(struct saver *saver, struct intent *intent, const char *path)
{
    size_t first = intent->claims.count;
    int result = reach_walk(path, save_departing, &(struct crossing){saver, intent});

    if (result == DETOUR_AGAIN || result == DETOUR_UNSAVED ||
        (result == -ECANCELED && !saver->failure))
        return result;
    if (result < 0 && intent->insists) {
        intent->unsaved_reason = saver->failure ? saver->failure : "not all of it could be listed";
        return DETOUR_UNSAVED;
    }
    for (size_t i = first; i < intent->claims.count; i++)
        saver_touch(saver, intent->claims.slots[i]);
    if (result < 0)
        saver_give_up(saver, must_format("cannot list all of %s: %s", path, strerror(-result)));
    return 0;
}

/*
 * A change with only one side in the scope. What `departs` for a temp folder is as good as removed,
 * with all beneath it; otherwise what is at the spot is destroyed.
 */
static int move_across(struct saver *saver, struct intent *intent, struct slot *slot,
                       struct spot *spot, bool departs)
{
    int result = (departs ? save_departing_file : save_doomed)(saver, intent, slot, spot);

    if (result == 0 && slot && departs && S_ISDIR(spot->status->st_mode))
        result = save_beneath(saver, intent, spot->path);
    if (result == 0 && slot)
        intent->claims.moving = note_move(saver, NOTE_REMOVE, slot, NULL, spot->status);
    return result;
}

static int move_within(struct saver *saver, struct intent *intent, enum note_op op,
                       struct spot *from, struct spot *to)
{
    const struct slot *source = saver_claim(saver, intent, from);
    struct slot *target = saver_claim(saver, intent, to);
    int result = op == NOTE_RENAME ? save_doomed(saver, intent, target, to) : 0;

    /* The file can be changed by its new name from now on. */
    if (op == NOTE_LINK)
        saver_touch(saver, source);
    if (result == 0 && source && target)
        intent->claims.moving = note_move(saver, op, source, target, from->status);
    /* What a folder from a temp folder holds is new to the workspace, so a patch must know it. */
    if (intent->claims.moving && op == NOTE_RENAME && S_ISDIR(from->status->st_mode) &&
        !scope_holds(&saver->scope, from->path)) {
        intent->claims.arrival = must_copy(to->path);
        intent->claims.returns = true;
    }
    return result;
}

static int move(struct saver *saver, struct intent *intent, enum note_op op,
                const struct resolved_path *from, const struct resolved_path *to)
{
    AUTO_SPOT struct spot source = spot_of(from);
    AUTO_SPOT struct spot target = spot_of(to ? to : from);
    struct item *known = op == NOTE_LINK ? saver_item_with_inode(saver, source.status) : NULL;
    int result = known ? saver_detach(saver, intent, known) : 0;

    if (result < 0)
        return result;

    scope_admit(&saver->scope, from, to);
    if (to)
        scope_admit(&saver->scope, to, op == NOTE_EXCHANGE ? from : NULL);

    bool from_held = holds(saver, source.path) && spot_is_named(&source);
    bool to_held = to && holds(saver, target.path);
    if (to && !to_held)
        origins_note(&saver->origins, from_held || op == NOTE_LINK ? NULL : source.path,
                     target.path);
    if ((!from_held && !to_held) || !begin(saver, intent))
        return 0;
    if (from_held && to_held)
        return move_within(saver, intent, op, &source, &target);

    struct spot *inside = from_held ? &source : &target, *outside = from_held ? &target : &source;
    struct slot *slot = saver_claim(saver, intent, inside);
    bool arrives = to_held || op == NOTE_EXCHANGE;

    if (arrives)
        saver_judge_reading(saver, intent, slot, outside);
    if (op == NOTE_LINK) {
        saver_touch(saver, slot);
        return 0;
    }

    result = move_across(saver, intent, slot, inside, to && (from_held || op == NOTE_EXCHANGE));
    if (result == 0 && arrives && outside->status && S_ISDIR(outside->status->st_mode))
        intent->claims.arrival = must_copy(inside->path);
    return result;
}

bool saver_holds_by_link(struct saver *saver, const struct stat *status)
{
    HOLD(&saver->mutex);
    const struct item *item = saver->finished ? NULL : saver_item_with_inode(saver, status);

    return item && item->content == CONTENT_LINKED;
}

void saver_expect_move(struct saver *saver, const struct resolved_path *from,
                       const struct resolved_path *to)
{
    const char *path = resolved_text(from), *state = saver->scope.state;

    if (!from->missing && !from->dots && !holds(saver, path) && holds(saver, resolved_text(to)) &&
        !(state && path_beneath(path, state)))
        origins_note_leaving(&saver->origins, path);
}

/* Where the move takes content out of reach, or NULL. Only an empty folder can be destroyed. */
static const struct resolved_path *victim_of(struct saver *saver, enum note_op op,
                                             const struct resolved_path *from,
                                             const struct resolved_path *to)
{
    bool from_held = holds(saver, resolved_text(from)),
         to_held = to && holds(saver, resolved_text(to));
    const struct resolved_path *inside = to_held ? to : from_held ? from : NULL;
    bool departs = to && from_held != to_held && (from_held || op == NOTE_EXCHANGE);

    if (op == NOTE_LINK || departs)
        return departs && op != NOTE_LINK ? inside : NULL;
    return inside && op != NOTE_EXCHANGE && resolved_is(inside, S_IFREG) ? inside : NULL;
}

int saver_move(struct saver *saver, struct intent *intent, enum note_op op,
               const struct resolved_path *from, const struct resolved_path *to)
{
    AS_SUPERVISOR;
    HOLD(&saver->mutex);

    /* Renaming one name of a file to another does nothing at all. */
    if (saver->finished || (to && !to->missing && same_file(&from->status, &to->status)))
        return 0;

    outsiders_begin(intent, from, to, true);

    int result = move(saver, intent, op, from, to);
    flush(saver);
    if (result == 0 && !saver->failure && !saver->journal.unwritten.length)
        return 0;

    const struct resolved_path *victim = victim_of(saver, op, from, to);
    intent->unsaved = resolved_text(victim ? victim : from);
    return result == 0 && victim ? saver_check_unrecorded(saver, intent, victim) : result;
}

static void conclude(struct saver *saver, struct intent *intent, long result)
{
    const struct claims *claims = &intent->claims;
    AS_SUPERVISOR;
    HOLD(&saver->mutex);

    if (saver->finished)
        return;
    if (result >= 0 && claims->arrival && begin(saver, intent))
        reach_walk(claims->arrival, note_arrived, &(struct crossing){saver, intent});
    if (result < 0 && claims->moving)
        journal_note(&saver->journal, (struct note){.op = NOTE_CANCEL});
    if (result < 0 && claims->linked)
        saver_release(saver, claims->linked);
    saver_settle_claims(saver, claims, result);
    outsiders_conclude(saver, intent, result);
    flush(saver);
}

void saver_conclude(struct saver *saver, struct intent *intent, long result)
{
    if (intent->claims.actor || intent->claims.visits)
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

bool saver_has_written(struct saver *saver)
{
    HOLD(&saver->mutex);

    return !saver->journal.unwritten.length;
}

const char *saver_finish(struct saver *saver, struct journal *out)
{
    HOLD(&saver->mutex);

    saver->finished = true;
    while (saver->copiers)
        pthread_cond_wait(&saver->copied, &saver->mutex);
    state_size_add(saver->stored);
    *out = saver->journal;
    journal_init(&saver->journal);
    return saver->failure;
}
