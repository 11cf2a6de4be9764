/* Finds the slot for a name, and keeps it the run's only if the change to it is made. */
#include <fcntl.h>
#include <linux/openat2.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/outsiders.h"
#include "undo/store/database_name.h"

int spot_folder(struct spot *spot)
{
    if (spot->folder < 0 && spot->reach.fd < 0 &&
        reach_parent(&spot->reach, spot->path, S_IXUSR) == 0)
        spot->folder = spot->reach.fd;
    return spot->folder;
}

bool spot_is_named(const struct spot *spot)
{
    struct stat found;

    return spot->folder >= 0 || !spot->status ||
           (spot->status->st_nlink && reach_stat(spot->path, &found) == 0 &&
            same_file(&found, spot->status));
}

static struct item **inode_entry(struct saver *saver, const struct stat *status, bool adding)
{
    const uint64_t key[2] = {status->st_dev, status->st_ino};

    return adding ? map_add(&saver->inodes, key, sizeof key)
                  : map_find(&saver->inodes, key, sizeof key);
}

struct item *saver_item_with_inode(struct saver *saver, const struct stat *status)
{
    struct item **entry = status ? inode_entry(saver, status, false) : NULL;

    return entry ? *entry : NULL;
}

/* Every name that the run makes has its slot first, so what is found before that is not new. */
static void read_state(struct saver *saver, const struct item *folder, struct spot *spot,
                       struct state *out)
{
    int result = spot->status && ledger_can_predate(folder)
                     ? state_read(spot_folder(spot), path_base_name(spot->path), out)
                     : 0;

    if (result < 0 && result != -ENOENT)
        saver_give_up(saver, must_format("cannot look at %s: %s", spot->path, strerror(-result)));
}

/* Writes the note of what was found, as another name of a known file if that is what it is. */
static bool note_found(struct saver *saver, struct note note, const struct spot *spot,
                       const struct item *superseded)
{
    const struct ledger *ledger = &saver->journal.ledger;
    const struct item *known = saver_item_with_inode(saver, spot->status);

    if (known && known != superseded && known->homes &&
        state_same_file(&known->before, &note.state)) {
        state_free(&note.state);
        note.item = known->id;
    }

    bool is_new_file = note.state.mode && !state_is(&note.state, S_IFDIR);
    if (!journal_note(&saver->journal, note))
        return false;
    if (is_new_file)
        *inode_entry(saver, spot->status, true) = ledger->items[ledger->item_count - 1];
    return true;
}

static struct slot *add_slot(struct saver *saver, struct item *folder, struct spot *spot)
{
    const struct ledger *ledger = &saver->journal.ledger;
    struct note note = {NOTE_NAME, .to = folder->id, .text = must_copy(path_base_name(spot->path))};

    read_state(saver, folder, spot, &note.state);
    note.time_us = state_is(&note.state, S_IFDIR) ? clock_calendar_us() : 0;
    if (note_found(saver, note, spot, NULL))
        return ledger->slots[ledger->slot_count - 1];
    if (ledger->slot_count == MOST_SLOTS)
        saver_give_up(saver, must_format("it touched more than %d names", MOST_SLOTS));
    return NULL;
}

/* What others did to a name after the run was refused it is no part of the run. */
static void restat(struct saver *saver, struct slot *slot, struct spot *spot)
{
    const struct state *old = slot->before ? &slot->before->before : NULL;
    struct note note = {NOTE_AGAIN, .slot = slot->id};

    slot->stale = false;
    read_state(saver, slot->folder, spot, &note.state);
    if (old ? state_same_file(old, &note.state) && state_same(old, &note.state) : !note.state.mode)
        state_free(&note.state);
    else
        note_found(saver, note, spot, slot->before);
}

static struct slot *slot_in(struct saver *saver, struct item *folder, struct spot *spot)
{
    struct slot *slot = ledger_find(&saver->journal.ledger, folder, path_base_name(spot->path));

    if (slot && slot->stale && !slot->claims && ledger_can_restat(slot))
        restat(saver, slot, spot);
    return slot ? slot : add_slot(saver, folder, spot);
}

/* The slot of the folder at `path`, which lies in `parent`. `fd` is that folder, or -1. */
static struct slot *enter(struct saver *saver, struct item *parent, const char *path, int fd)
{
    AUTO_SPOT struct spot spot = {path, &(struct stat){0}, -1, REACH_EMPTY};
    struct slot *slot = slot_in(saver, parent, &spot);

    if (slot && !item_is_folder(slot->now)) {
        struct note note = {NOTE_FOLDER, .slot = slot->id};

        if (fd < 0 || state_read(fd, ".", &note.state) < 0)
            state_read_path(path, &note.state);
        journal_note(&saver->journal, note);
    }
    return slot && item_is_folder(slot->now) ? slot : NULL;
}

/* Keeps the steps that `path` shares and that still hold, and returns the folder they lead to. */
static struct item *retrace(struct trail *trail, struct item *folder, const char *path)
{
    size_t shared = 0, kept = 0;

    while (trail->path && path[shared] && path[shared] == trail->path[shared])
        shared++;
    for (; kept < trail->count && trail->steps[kept].end < shared; kept++) {
        const struct slot *slot = trail->steps[kept].slot;

        if (slot->folder != folder || !item_is_folder(slot->now))
            break;
        folder = slot->now;
    }
    trail->count = kept;
    free(trail->path);
    trail->path = must_copy(path);
    return folder;
}

/* The folder that holds the spot, or NULL. */
static struct item *descend(struct saver *saver, const struct spot *spot)
{
    struct trail *trail = &saver->trail;
    struct item *folder = retrace(trail, saver->journal.ledger.items[0], spot->path);
    char *path = trail->path, *last = strrchr(path, '/');

    for (char *slash = path + (trail->count ? trail->steps[trail->count - 1].end : 0);
         (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct slot *slot = enter(saver, folder, path, slash == last ? spot->folder : -1);
        *slash = '/';
        if (!slot)
            return NULL;
        if (trail->count == trail->capacity)
            trail->steps = must_resize(trail->steps, trail->capacity = 2 * trail->count + 16,
                                       sizeof *trail->steps);
        trail->steps[trail->count++] = (struct footing){slot, (size_t)(slash - path)};
        folder = slot->now;
    }
    return folder;
}

int saver_pin(const struct saver *saver, const struct slot *slot, mode_t needs)
{
    AUTO_FREE char *path = ledger_path(&saver->journal.ledger, slot);
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int pin = path ? open_resolving(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0, RESOLVE_NO_SYMLINKS)
                   : -ENOENT;

    if (pin != -EACCES && pin != -ENAMETOOLONG)
        return pin;
    return reach_parent(&reach, path, needs)
               ?: open_resolving(reach.fd, slot->name, O_PATH | O_NOFOLLOW, 0, 0);
}

void saver_judge_reading(struct saver *saver, const struct intent *intent, const struct slot *slot,
                         const struct spot *spot)
{
    if (slot && !slot->private && !(spot->status && S_ISDIR(spot->status->st_mode)) &&
        !intent->may_read(intent, spot->path, spot->status,
                          !spot->status || outsiders_know_as_made(slot, spot->status)))
        journal_note(&saver->journal, (struct note){NOTE_PRIVATE, .slot = slot->id});
}

struct slot *saver_claim(struct saver *saver, struct intent *intent, struct spot *spot)
{
    struct item *folder = descend(saver, spot);
    struct claims *claims = &intent->claims;
    struct slot *slot = folder && !saver->failure ? slot_in(saver, folder, spot) : NULL;
    if (!slot)
        return NULL;
    if (outsiders_check_slot(saver, intent, slot, spot))
        restat(saver, slot, spot);
    if (slot->claims++ == 0)
        slot->proven = slot->actor;
    claims->slots = array_grow(claims->slots, claims->count, sizeof(struct slot *));
    claims->slots[claims->count++] = slot;
    saver_judge_reading(saver, intent, slot, spot);
    if (!slot->agents && agent_state_holds(saver->agent_state, spot->path))
        journal_note(&saver->journal, (struct note){NOTE_AGENTS, .slot = slot->id});

    /* Someone outside the run has taken away what the ledger has there. */
    if (slot->now &&
        !state_is(&slot->now->before, spot->status ? spot->status->st_mode & S_IFMT : 0))
        journal_note(&saver->journal, (struct note){NOTE_REMOVE, .slot = slot->id});
    return slot;
}

/* Whether an old copy of the file, put back by itself, could spoil a repository or a database. */
static bool is_part_of_a_whole(const char *path)
{
    return strstr(path, ".git/") || path[database_name_length(path)];
}

void saver_adopt(struct saver *saver, struct slot *slot, struct spot *spot)
{
    if (slot->before || slot->now || slot->claims != 1 || !outsiders_had_a_hand(slot) ||
        !spot->status || !S_ISREG(spot->status->st_mode) || !ledger_can_predate(slot->folder) ||
        is_part_of_a_whole(spot->path))
        return;
    journal_note(&saver->journal, (struct note){NOTE_REFUSED, .slot = slot->id});
    restat(saver, slot, spot);
    saver_touch(saver, slot);
}

void saver_touch(struct saver *saver, const struct slot *slot)
{
    const struct ledger *ledger = &saver->journal.ledger;

    if (slot && (slot->actor != ledger->actor || ledger->move.slots[0]))
        journal_note(&saver->journal, (struct note){NOTE_TOUCH, .slot = slot->id});
}

/* Changes to one slot can overlap, so only the last to end knows whose it is. */
void saver_settle_claims(struct saver *saver, const struct claims *claims, long result)
{
    for (size_t i = 0; i < claims->count; i++) {
        struct slot *slot = claims->slots[i];
        const struct actor *proven = slot->proven = result < 0 ? slot->proven : claims->actor;

        if (--slot->claims || result >= 0)
            continue;
        slot->stale = !proven && result != DETOUR_AGAIN;
        if (slot->actor != proven)
            journal_note(&saver->journal,
                         (struct note){NOTE_REFUSED, .pid = proven ? proven->pid : 0,
                                       .slot = slot->id, .step = proven ? proven->step : 0,
                                       .text = proven ? must_copy(proven->exe) : NULL});
    }
}
