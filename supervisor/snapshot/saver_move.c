/* What a removal, a rename or a link needs saved, above all where it leaves or enters the scope. */
#include <fcntl.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/snapshot/outsiders.h"
#include "supervisor/tracee/identity.h"

static int save_departing_file(struct saver *saver, struct intent *intent, struct slot *slot,
                               struct spot *spot)
{
    if (slot)
        saver_adopt(saver, slot, spot);
    return saver_save(saver, intent, slot, spot, false);
}

static int save_doomed(struct saver *saver, struct intent *intent, struct slot *slot,
                       struct spot *spot)
{
    if (slot)
        saver_adopt(saver, slot, spot);

    struct item *item = slot && slot->now && !item_is_saved(slot->now) ? slot->now : NULL;
    int result = saver_save(saver, intent, slot, spot, true);

    if (item && item->content == CONTENT_LINKED)
        intent->claims.linked = item;
    return result;
}

struct scope_crossing {
    struct saver *saver;
    struct intent *intent;
};

static int save_departing(const struct sighting *sighting, void *context)
{
    const struct scope_crossing *crossing = context;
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
    const struct scope_crossing *crossing = context;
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

void saver_note_arrival(struct saver *saver, struct intent *intent)
{
    reach_walk(intent->claims.arrival, note_arrived, &(struct scope_crossing){saver, intent});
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
    int result = reach_walk(path, save_departing, &(struct scope_crossing){saver, intent});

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

    if (!known && op == NOTE_LINK)
        result = saver_detach_earlier(saver, source.status);
    if (result < 0)
        return result;

    scope_admit(&saver->scope, from, to);
    if (to)
        scope_admit(&saver->scope, to, op == NOTE_EXCHANGE ? from : NULL);

    bool from_held = saver_covers(saver, source.path) && spot_is_named(&source);
    bool to_held = to && saver_covers(saver, target.path);
    if (to && !to_held)
        origins_note(&saver->origins, from_held || op == NOTE_LINK ? NULL : source.path,
                     target.path);
    if ((!from_held && !to_held) || !saver_begin(saver, intent))
        return 0;
    if (from_held && to_held)
        return move_within(saver, intent, op, &source, &target);

    struct spot *inside = from_held ? &source : &target, *outside = from_held ? &target : &source;
    struct slot *slot = saver_claim(saver, intent, inside);
    bool arrives = to_held || op == NOTE_EXCHANGE;

    if (arrives)
        saver_judge_reading(saver, intent, slot, outside);
    if (op == NOTE_LINK) {
        far_links_note(saver, inside->path, source.status);
        saver_touch(saver, slot);
        return 0;
    }

    result = move_across(saver, intent, slot, inside, to && (from_held || op == NOTE_EXCHANGE));
    if (result == 0 && arrives && outside->status && S_ISDIR(outside->status->st_mode))
        intent->claims.arrival = must_copy(inside->path);
    return result;
}

void saver_expect_move(struct saver *saver, const struct resolved_path *from,
                       const struct resolved_path *to)
{
    const char *path = resolved_text(from), *state = saver->scope.state;

    if (!from->missing && !from->dots && !saver_covers(saver, path) &&
        saver_covers(saver, resolved_text(to)) && !(state && path_beneath(path, state)))
        origins_note_leaving(&saver->origins, path);
}

/* Where the move takes content out of reach, or NULL. Only an empty folder can be destroyed. */
static const struct resolved_path *victim_of(struct saver *saver, enum note_op op,
                                             const struct resolved_path *from,
                                             const struct resolved_path *to)
{
    bool from_held = saver_covers(saver, resolved_text(from)),
         to_held = to && saver_covers(saver, resolved_text(to));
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

    division_enter(saver, intent, resolved_text(from), to ? resolved_text(to) : NULL);
    /* Renaming one name of a file to another does nothing at all. */
    if (saver->finished || (to && !to->missing && same_file(&from->status, &to->status)))
        return 0;

    outsiders_begin(intent, from, to, true);

    int result = move(saver, intent, op, from, to);
    saver_flush(saver);
    if (result == 0 && !saver->failure && !saver->journal.unwritten.length)
        return 0;

    const struct resolved_path *victim = victim_of(saver, op, from, to);
    intent->unsaved = resolved_text(victim ? victim : from);
    return result == 0 && victim ? saver_check_unrecorded(saver, intent, victim) : result;
}
