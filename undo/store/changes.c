/* Turns a ledger into a list of changes, by pairing where each item was with where it ended. */
#include "undo/store/changes.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/open.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "undo/store/content.h"
#include "undo/store/fold.h"
#include "undo/store/git_index.h"
#include "undo/store/seal.h"

/* Beside each slot and each item, by id. */
struct slot_notes {
    char *old_path, *path; /* if it held something before the run, and after */
    struct slot *next_end; /* among those that its item has moved to */
    bool paired;
};

struct item_notes {
    bool survives;     /* of a folder */
    bool on_the_way;   /* to a change */
    struct slot *ends; /* that hold it now, did not before, and are not yet paired */
};

struct pairing {
    struct changes *changes;
    struct ledger *ledger;
    struct slot_notes *slots;
    struct item_notes *items;
};

/*
 * A slot whose file is not what the ledger expects has been changed unseen. While every move is
 * seen the type is enough, and it must be: overlayfs gives a file a new birth at its first change.
 */
static struct item *occupant(const struct ledger *ledger, const struct slot *slot)
{
    /* By way of a temp folder, a file can come back to its old name and keep its new one too. */
    if (!slot->now && slot->before && !item_is_folder(slot->before) &&
        state_same_file(&slot->before->before, &slot->after))
        return slot->before;
    return slot->now && (ledger->stopped ? state_same_file : state_same_type)(&slot->now->before,
                                                                              &slot->after)
               ? slot->now
               : NULL;
}

/* A folder that was removed and made again is, to a person, the same folder with other files. */
static void merge_folder(struct pairing *pairing, struct slot *slot)
{
    struct item *old = slot->before;
    struct slot *next = slot->now ? slot->now->slots : NULL;

    for (struct slot *inner; (inner = next);) {
        struct slot *twin = ledger_find(pairing->ledger, old, inner->name);

        next = inner->next;
        if (!twin) {
            inner->folder = old;
            inner->next = old->slots;
            old->slots = inner;
            continue;
        }
        state_free(&twin->after);
        twin->after = inner->after;
        twin->now = take_pointer(&inner->now);
        twin->actor = inner->actor ? inner->actor : twin->actor;
        twin->private |= inner->private;
        twin->kept = inner->kept;
        twin->compared = inner->compared && twin->now;
        if (twin->compared)
            twin->same_content = inner->same_content;
        twin->now = twin->now ?: occupant(pairing->ledger, twin);
        twin->shared = twin->shared ?: take_pointer(&inner->shared);
        twin->staged = twin->staged ?: take_pointer(&inner->staged);
        inner->after = (struct state){0};
    }
    slot->now = old;
    pairing->items[old->id].survives = true;
}

struct branch {
    const struct item *folder;
    const char *path;
};

static bool was_made_again(const struct pairing *pairing, const struct slot *slot)
{
    return item_is_folder(slot->before) && !pairing->items[slot->before->id].survives &&
           state_is(&slot->after, S_IFDIR) && (!slot->now || slot->now->made);
}

/* Gives a path to each slot that held something, before the run or `after` it. */
static void find_paths(struct pairing *pairing, bool after)
{
    AUTO_FREE struct branch *queue = must_allocate(pairing->ledger->slot_count + 1, sizeof *queue);
    size_t count = 1;

    queue[0] = (struct branch){pairing->ledger->items[0], "/"};
    for (size_t i = 0; i < count; i++) {
        for (struct slot *slot = queue[i].folder->slots; slot; slot = slot->next) {
            struct slot_notes *notes = &pairing->slots[slot->id];
            char **path = after ? &notes->path : &notes->old_path;

            if (*path || (after ? !slot->after.mode : !slot->before) ||
                strlen(queue[i].path) > LONGEST_PATH)
                continue;
            *path = path_join(queue[i].path, slot->name);
            if (after && was_made_again(pairing, slot))
                merge_folder(pairing, slot);

            const struct item *held = after ? slot->now : slot->before;
            if (item_is_folder(held))
                queue[count++] = (struct branch){held, *path};
        }
    }
}

static void add(struct pairing *pairing, enum change_kind kind, struct slot *from, struct slot *to)
{
    struct changes *changes = pairing->changes;

    changes->all = array_grow(changes->all, changes->count, sizeof *changes->all);
    changes->all[changes->count++] = (struct change){
        .kind = kind,
        .old_path = from ? must_copy(pairing->slots[from->id].old_path) : NULL,
        .path = to ? must_copy(pairing->slots[to->id].path) : NULL,
        .actor = to && (to->actor || !from) ? to->actor : from->actor,
        .shared = to && (to->shared || !from) ? to->shared : from->shared,
        .from = from,
        .to = to,
        .item = from ? from->before : to->now,
    };
    if (to)
        pairing->slots[to->id].paired = true;
}

static void pair_home(struct pairing *pairing, struct slot *home)
{
    struct item_notes *item = &pairing->items[home->before->id];
    struct slot *end = item->ends;
    bool ended_full = pairing->slots[home->id].path;
    bool replaced =
        !end && !home->now && !item_is_folder(home->before) && !state_is(&home->after, S_IFDIR);

    if (ended_full && (home->now == home->before || replaced)) {
        add(pairing, CHANGE_CHANGED, home, home);
    } else if (end) {
        item->ends = pairing->slots[end->id].next_end;
        add(pairing, CHANGE_RENAMED, home, end);
    } else {
        add(pairing, CHANGE_REMOVED, home, NULL);
    }
}

static bool leads_to_change(const struct pairing *pairing, const struct item *item)
{
    return item && pairing->items[item->id].on_the_way;
}

/* Whatever became of a name that the run asked for in vain is someone else's doing. */
static void drop_untouched(struct pairing *pairing)
{
    for (size_t i = pairing->ledger->slot_count; i-- > 0;) {
        struct slot *slot = pairing->ledger->slots[i];
        struct slot_notes *notes = &pairing->slots[slot->id];

        if (slot->actor || leads_to_change(pairing, slot->before) ||
            leads_to_change(pairing, slot->now)) {
            pairing->items[slot->folder->id].on_the_way = true;
            if (!slot->actor && !leads_to_change(pairing, slot->now))
                free(take_pointer(&notes->path));
            continue;
        }
        if (slot->before)
            slot->before->homes--;
        free(take_pointer(&notes->old_path));
        free(take_pointer(&notes->path));
    }
}

static void pair(struct pairing *pairing)
{
    struct slot **slots = pairing->ledger->slots;
    size_t count = pairing->ledger->slot_count;

    for (size_t i = 0; i < count; i++)
        if ((slots[i]->now = occupant(pairing->ledger, slots[i])))
            pairing->items[slots[i]->now->id].survives = true;
    find_paths(pairing, false);
    find_paths(pairing, true);
    drop_untouched(pairing);
    for (size_t i = count; i-- > 0;) {
        struct slot *slot = slots[i];

        if (pairing->slots[slot->id].path && slot->now && slot->now != slot->before) {
            pairing->slots[slot->id].next_end = pairing->items[slot->now->id].ends;
            pairing->items[slot->now->id].ends = slot;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (pairing->slots[slots[i]->id].old_path)
            pair_home(pairing, slots[i]);
    for (size_t i = 0; i < count; i++)
        if (pairing->slots[slots[i]->id].path && !pairing->slots[slots[i]->id].paired)
            add(pairing, CHANGE_CREATED, NULL, slots[i]);
}

/* Done once, when the run ends, since the new content is not saved and may not last. */
static void compare_content(struct journal *journal, const struct change *change)
{
    const struct state *before = &change->item->before;

    if (!item_is_saved(change->item) || !state_same_shape(before, &change->to->after))
        return;

    AUTO_CLOSE int old = journal_open_content(journal, change->item);
    AUTO_CLOSE int new = reach_open_path(change->path, O_RDONLY);
    if (content_same(old, new))
        journal_note(journal, (struct note){NOTE_SAME, .slot = change->to->id});
}

/* What was left is in a store or still in its place; failing both, its time must tell. */
static bool ended_as_it_began(const struct journal *journal, const struct change *change)
{
    const struct state *before = &change->item->before, *after = &change->to->after;
    AUTO_STATE struct state found = {0};

    if (!item_is_saved(change->item) || !state_same_shape(before, after))
        return false;

    AUTO_CLOSE int old = journal_open_content(journal, change->item);
    AUTO_CLOSE int new = journal_open_kept(journal, &change->to->kept);
    if (new < 0 && state_read_path(change->path, &found) == 0 && state_same(&found, after))
        new = reach_open_path(change->path, O_RDONLY);
    return old < 0 || new < 0 ? !after->size || state_same_time(before, after)
                              : content_same(old, new);
}

static bool content_differs(const struct change *change)
{
    const struct item *item = change->item;
    const struct state *after = &change->to->after;

    if (item_is_saved(item))
        return !change->to->same_content;
    if (item->content == CONTENT_LOST)
        return !state_same_shape(&item->before, after) || !state_same_time(&item->before, after) ||
               item->before.ctime_us != after->ctime_us;
    if (state_is(&item->before, S_IFREG))
        return change_replaces(change);
    return !state_same_shape(&item->before, after);
}

static unsigned differences_of(const struct change *change)
{
    const struct state *before = &change->item->before, *after = &change->to->after;

    if (!state_same_type(before, after))
        return DIFFERS_TYPE;
    return (content_differs(change) ? DIFFERS_CONTENT : 0U) |
           (before->mode != after->mode ? DIFFERS_MODE : 0U) |
           (before->uid != after->uid || before->gid != after->gid ? DIFFERS_OWNER : 0U) |
           (state_same_xattrs(before, after) ? 0U : DIFFERS_XATTRS);
}

/* All that "git status" does to the index is to bring the times in it up to date. */
static bool only_refreshes_index(const struct journal *journal, const struct change *change)
{
    if (!change->to || !change->to->staged || !item_is_saved(change->item) ||
        change->differences != DIFFERS_CONTENT)
        return false;

    AUTO_CLOSE int old = journal_open_content(journal, change->item);
    AUTO_FREE char *staged = git_index_digest(old);
    return staged && text_equal(staged, change->to->staged);
}

static void describe(struct journal *journal, struct change *change)
{
    const struct item *item = change->item;

    if (change->from && change->to) {
        if (!journal->ledger.ended_us)
            compare_content(journal, change);
        else if (journal->ledger.merged && !change->to->compared)
            change->to->same_content = ended_as_it_began(journal, change);
        /* What happened to a folder that the run only passed through is not the run's doing. */
        change->differences = change->actor ? differences_of(change) : 0;
    }
    change->listed = change->kind != CHANGE_CHANGED ||
                     (change->differences && !only_refreshes_index(journal, change));
    if (change->from && state_is(&item->before, S_IFREG) && !item_is_saved(item) &&
        (!change->to || change->differences & (DIFFERS_TYPE | DIFFERS_CONTENT)))
        change->loss = item->loss ? item->loss : "it was taken away from outside the run";
}

int path_compare(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1
            : *a      ? (unsigned char)*a + 1
                      : 0) -
           (*b == '/' ? 1
            : *b      ? (unsigned char)*b + 1
                      : 0);
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    int order = path_compare(change_path(a), change_path(b));

    return order ? order : !!a->path - !!b->path;
}

void changes_list(struct changes *changes)
{
    struct ledger *ledger = &changes->journal.ledger;
    AUTO_FREE struct slot_notes *slots = must_allocate(ledger->slot_count + 1, sizeof *slots);
    AUTO_FREE struct item_notes *items = must_allocate(ledger->item_count + 1, sizeof *items);

    if (!ledger->ended_us)
        seal_observe(&changes->journal);
    pair(&(struct pairing){changes, ledger, slots, items});
    for (size_t i = 0; i <= ledger->slot_count; i++) {
        free(slots[i].old_path);
        free(slots[i].path);
    }
    for (size_t i = 0; i < changes->count; i++)
        describe(&changes->journal, &changes->all[i]);
    if (!ledger->part)
        reader_dismiss();
    if (changes->count)
        qsort(changes->all, changes->count, sizeof *changes->all, compare_changes);
    fold_changes(changes);
}

int changes_seal(struct changes *changes)
{
    const struct ledger *ledger = &changes->journal.ledger;

    return ledger->ended_us || !ledger->workspace
               ? 0
               : seal_write(&changes->journal, changes->crashed_us);
}

void changes_free(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->all[i].old_path);
        free(changes->all[i].path);
    }
    free(changes->all);
    journal_close(&changes->journal);
    *changes = CHANGES_EMPTY;
}

bool change_is_within(const struct change *change, char *const *paths)
{
    for (char *const *path = paths; *path; path++)
        if ((change->path && path_beneath(change->path, *path)) ||
            (change->old_path && path_beneath(change->old_path, *path)))
            return true;
    return !*paths;
}
