/* Compares what is at a name with what the run left there, as the run goes on and when it ends. */
#include <fcntl.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/writers.h"
#include "supervisor/snapshot/outsiders_parts.h"
#include "undo/store/git_index.h"

struct outsiders *outsiders_create(struct saver *saver)
{
    struct outsiders *outsiders = must_allocate(1, sizeof *outsiders);

    outsiders->saver = saver;
    tracker_init(&outsiders->tracker);
    return outsiders;
}

void outsiders_remember(struct outsiders *outsiders, struct slot *slot, mode_t type,
                        struct tracked *file)
{
    if (slot->left.file && slot->left.file->slot == slot)
        slot->left.file->slot = NULL;
    tracker_release(&outsiders->tracker, slot->left.file);
    slot->left = (struct left){true, type, file};
    if (file)
        file->slot = slot;
}

/* A folder is known by its type alone, since overlayfs does not keep its number. */
bool outsiders_recognize(const struct slot *slot, const struct state *found)
{
    return state_is(found, slot->left.type) &&
           (!slot->left.file || slot->left.file->stamp.inode == found->inode);
}

void outsiders_note_shared(struct journal *journal, const struct slot *slot, const char *reason)
{
    if (!slot->shared)
        journal_note(journal,
                     (struct note){NOTE_SHARED, .slot = slot->id, .text = must_copy(reason)});
}

bool outsiders_had_a_hand(const struct slot *slot)
{
    return slot->shared && !tracker_is_mere_doubt(slot->shared);
}

/* What an editor's "git status" does: a new index that stages just what the old one did. */
static bool was_only_refreshed(const struct slot *slot, int folder)
{
    const struct tracked *file = slot->left.file;
    AUTO_FREE char *staged =
        file && file->staged && !file->outsider ? git_index_digest_at(folder, slot->name) : NULL;

    return staged && text_equal(staged, file->staged);
}

/* Whether the run has made no difference to the name, and anything there is therefore not its. */
static bool was_left_as_found(const struct slot *slot, const struct state *found)
{
    const struct tracked *file = slot->left.file;

    if (slot->shared || slot->now != slot->before)
        return false;
    if (slot->before)
        return file && file->unwritten && file->uses == 1 && slot->before->homes == 1;
    return !slot->left.type && (!found->mode || ledger_can_predate(slot->folder));
}

static void give_up_slot(struct journal *journal, const struct slot *slot)
{
    const struct item *item = slot->before;

    journal_note(journal, (struct note){NOTE_REFUSED, .slot = slot->id});
    if (item && item->content == CONTENT_COPIED &&
        journal_note(journal, (struct note){NOTE_RELEASED, .item = item->id}) &&
        journal_flush(journal) == 0)
        unlinkat(journal->folder, journal_content_name(item).text, 0);
}

static const char *describe_difference(const struct slot *slot, const struct state *found)
{
    const struct tracked *file = slot->left.file;

    if (!outsiders_recognize(slot, found))
        return !found->mode       ? "another program removed it during the run"
               : !slot->left.type ? "another program made it during the run"
                                  : "another program replaced it during the run";
    if (file && !file->calls && !tracked_is_as_stamped(file, found))
        return "another program changed it during the run";
    return file ? file->outsider : NULL;
}

bool outsiders_compare(struct outsiders *outsiders, struct journal *journal, struct slot *slot,
                       const struct state *found, int folder)
{
    const char *difference = describe_difference(slot, found);
    bool given_up = difference && was_left_as_found(slot, found);
    /* What the run made and another has removed is simply not there to be undone. */
    bool harmless = !found->mode ? !slot->before && !slot->now
                                 : !difference || was_only_refreshed(slot, folder);

    if (!difference)
        return false;
    if (given_up)
        give_up_slot(journal, slot);
    else if (!harmless)
        outsiders_note_shared(journal, slot, difference);
    if (!given_up && !harmless && slot->left.file && outsiders_recognize(slot, found)) {
        slot->left.file->outsider = difference;
    } else {
        outsiders_remember(outsiders, slot, 0, NULL);
        slot->left.known = false;
    }
    return given_up;
}

static void review_slot(struct journal *journal, struct slot *slot, int folder)
{
    struct outsiders *outsiders = journal->outsiders;
    struct tracked *file = slot->left.file;

    if (!outsiders || journal->ledger.stopped || !slot->actor || !slot->left.known)
        return;
    if (file && file->watch && file->writers)
        tracker_hear(&outsiders->tracker);
    if (file && file->watch && !file->writers && !file->uncounted && !file->outsider &&
        state_is(&slot->after, S_IFREG) && writers_find_at(folder, slot->name) == WRITERS_SOME)
        file->outsider = "another program had it open for writing when the run ended";
    outsiders_compare(outsiders, journal, slot, &slot->after, folder);
}

/* This finds the writers that have ended since, and the names whose folders are gone. */
static void review_rest(struct journal *journal)
{
    struct outsiders *outsiders = journal->outsiders;

    if (!outsiders)
        return;
    tracker_hear(&outsiders->tracker);
    for (size_t i = 0; i < journal->ledger.slot_count && !journal->ledger.stopped; i++) {
        struct slot *slot = journal->ledger.slots[i];

        if (slot->actor && slot->left.known)
            outsiders_compare(outsiders, journal, slot, &slot->after, -1);
    }
    if (!journal->ledger.part)
        outsiders_abandon(outsiders);
}

void outsiders_abandon(const struct outsiders *outsiders)
{
    if (outsiders)
        tracker_abandon(&outsiders->tracker);
}

const struct journal_review outsiders_review = {review_slot, review_rest};
