/* Takes down how a run left things. */
#include "undo/store/seal.h"

#include <fcntl.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/reach.h"
#include "undo/store/git_index.h"
#include "undo/store/progress.h"

struct visit {
    const struct item *folder;
    char *path;
};

static void observe_slot(struct journal *journal, struct slot *slot, int folder)
{
    struct note note = {NOTE_LEFT, .slot = slot->id};

    if (state_read(folder, slot->name, &note.state) == 0)
        journal_note(journal, note);

    char *staged = slot->actor ? git_index_digest_at(folder, slot->name) : NULL;
    if (staged)
        journal_note(journal, (struct note){NOTE_STAGED, .slot = slot->id, .text = staged});
    if (journal->review)
        journal->review->slot(journal, slot, folder);
}

void seal_observe(struct journal *journal)
{
    const struct ledger *ledger = &journal->ledger;
    AUTO_FREE struct visit *queue = must_allocate(ledger->item_count, sizeof *queue);
    size_t count = 1;

    for (size_t i = 0; i < ledger->slot_count; i++) {
        state_free(&ledger->slots[i]->after);
        ledger->slots[i]->same_content = false;
    }
    queue[0] = (struct visit){ledger->items[0], must_copy("/")};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = queue[i].path;
        AUTO_REACH struct reach reach = REACH_EMPTY;

        if (reach_folder(&reach, path, S_IXUSR) < 0)
            continue;
        for (struct slot *slot = queue[i].folder->slots; slot; slot = slot->next) {
            pace_count_file();
            observe_slot(journal, slot, reach.fd);
            if (item_is_folder(slot->now) && state_is(&slot->after, S_IFDIR))
                queue[count++] = (struct visit){slot->now, path_join(path, slot->name)};
        }
    }
    if (journal->review)
        journal->review->rest(journal);
}

/*
 * Older kernels stamp files with a clock that ticks every few milliseconds. Until it has moved on,
 * a file could be changed and keep the very times that were taken down.
 */
static void outwait_tick(const struct ledger *ledger)
{
    int64_t tick = clock_files_us();

    for (size_t i = 0; i < ledger->slot_count; i++) {
        const struct state *after = &ledger->slots[i]->after;

        while (state_is(after, S_IFREG) && after->ctime_us == tick && clock_files_us() == tick)
            usleep(250);
    }
}

int seal_write(struct journal *journal, int64_t crashed_us)
{
    if (!journal->goes_on)
        outwait_tick(&journal->ledger);
    journal_note(journal, (struct note){NOTE_END, .time_us = crashed_us ?: clock_calendar_us(),
                                        .late = crashed_us != 0});
    if (!journal->goes_on && ftruncate(journal->fd, journal->length) < 0)
        return negative_errno();
    return journal_flush(journal);
}
