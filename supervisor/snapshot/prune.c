/* Drops the copies of files that ended unchanged. */
#include "supervisor/snapshot/prune.h"

#include <sys/param.h>

#include "base/memory.h"

enum copy_need {
    NEED_UNKNOWN,
    NEED_NONE,
    NEED_COPY,
};

/* The file itself then has the old content, as one does that was only renamed. */
static bool ended_unchanged(const struct change *change)
{
    return change->to && change->to->now == change->item && change->to->same_content &&
           !(change->differences & DIFFERS_CONTENT);
}

/* The run's changes to such a database are in its log, and will be written into it later. */
static bool has_new_log(const struct ledger *ledger, const struct slot *slot)
{
    AUTO_FREE char *name = must_format("%s-wal", slot->name);
    const struct slot *log = ledger_find(ledger, slot->folder, name);

    return log && log->actor && log->after.size && !log->same_content;
}

static bool note_tally(void *tally, void *journal)
{
    journal_note(journal, *(const struct note *)tally);
    return true;
}

/* Every part has a tally, if only of no step. */
static void note_tallies(struct changes *changes)
{
    struct map counts = {.value_size = sizeof(struct note)};

    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->all[i];
        uint32_t step = change->actor ? change->actor->step : 0;

        if (!change->listed)
            continue;

        struct note *tally = map_add(&counts, &step, sizeof step);
        *tally = (struct note){NOTE_TALLY, .step = step, .count = tally->count + 1};
    }
    if (!counts.count)
        journal_note(&changes->journal, (struct note){.op = NOTE_TALLY});
    map_sweep(&counts, note_tally, &changes->journal);
    map_free(&counts);
}

int prune_and_seal(struct changes *changes, int64_t *stored)
{
    struct journal *journal = &changes->journal;
    const struct ledger *ledger = &journal->ledger;
    AUTO_FREE enum copy_need *needs = must_allocate(ledger->item_count + 1, sizeof *needs);

    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        if (!change->from || change->item->content != CONTENT_COPIED || !change->item->before.size)
            continue;

        enum copy_need *need = &needs[change->item->id];
        bool idle = ended_unchanged(change) && !has_new_log(ledger, change->to) &&
                    !ledger->stopped && !change->item->extended;
        *need = *need != NEED_COPY && idle ? NEED_NONE : NEED_COPY;
    }
    for (size_t id = 1; id <= ledger->item_count; id++)
        if (needs[id] == NEED_NONE)
            journal_note(journal, (struct note){NOTE_RELEASED, .item = (int64_t)id});
    if (ledger->part)
        note_tallies(changes);

    /* The notes go first, so that no journal ever names a content that is not there. */
    int result = changes_seal(changes);
    for (size_t id = 1; result == 0 && id <= ledger->item_count; id++)
        if (needs[id] == NEED_NONE &&
            unlinkat(journal->folder, journal_content_name(ledger->items[id - 1]).text, 0) == 0)
            *stored -= MIN(*stored, ledger->items[id - 1]->before.size);
    return result;
}
