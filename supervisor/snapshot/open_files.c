/*
 * Writing through a descriptor or a mapping is no trapped call, so a file that stays open from one
 * part to the next must be saved as that begins. One that only grows, as a log does, has a single
 * copy in the store, which each part extends.
 */
#include <fcntl.h>
#include <limits.h>

#include "base/array.h"
#include "base/disk.h"
#include "base/writers.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/snapshot/outsiders_parts.h"
#include "supervisor/tracee/lingering.h"
#include "undo/store/content.h"
#include "undo/store/progress.h"

struct open_file {
    int pin;
    struct tracked *tracked; /* with a use */
    pid_t pid;
    char *exe;
    uint32_t step;
    bool private;
    struct storage copy; /* the latest, unless its number is 0 */
};

/* One with gaps goes on past the file's size, and cannot be added to. */
static bool has_plain_copy(const struct journal *journal, const struct item *item)
{
    struct stat status;

    return item && item->content == CONTENT_COPIED && item->before.size &&
           fstatat(journal->folder, journal_content_name(item).text, &status, 0) == 0 &&
           status.st_size == item->before.size;
}

static void gather(struct saver *saver, struct slot *slot)
{
    struct division *division = saver->division;
    struct tracked *tracked = slot->left.file;
    const struct item *item = slot->now;
    AUTO_CLOSE int pin = saver_pin(saver, slot, S_IXUSR);
    struct stat status;

    if (fstat(pin, &status) < 0 || !file_key_is(&tracked->key, &status))
        return;

    /* Where no lease can tell, a file that is merely uncounted would be carried for ever. */
    enum writers writers = writers_find(pin);
    if (writers == WRITERS_NONE || (writers == WRITERS_UNKNOWN && !tracked->writers))
        return;

    bool has_copy = has_plain_copy(&saver->journal, item);
    if (has_copy && !item->extended)
        journal_note(&saver->journal, (struct note){NOTE_EXTENDED, .item = item->id});
    tracked->uses++;
    division->open_files =
        array_grow(division->open_files, division->open_file_count, sizeof *division->open_files);
    division->open_files[division->open_file_count++] =
        (struct open_file){take_descriptor(&pin),
                           tracked,
                           slot->actor->pid,
                           must_copy(slot->actor->exe),
                           slot->actor->step,
                           slot->private,
                           has_copy ? item->storage : (struct storage){.number = 0}};
}

/* The agent's own state never goes back, so it is not followed. */
void open_files_gather(struct saver *saver)
{
    const struct ledger *ledger = &saver->journal.ledger;

    if (!saver->journal.outsiders)
        return;
    lingering_await();
    tracker_hear(&saver->journal.outsiders->tracker);
    for (size_t i = 0; i < ledger->slot_count; i++) {
        struct slot *slot = ledger->slots[i];
        const struct tracked *tracked = slot->left.file;

        if (slot->actor && !slot->agents && tracked && (tracked->writers || tracked->uncounted))
            gather(saver, slot);
    }
}

/* Returns whether the item is saved, by adding to the copy that the last part has. */
static bool extend_copy(struct saver *saver, const struct open_file *file, const struct item *item)
{
    struct journal *journal = &saver->journal;
    const struct content_name old = journal_content_name(&(struct item){.storage = file->copy});
    AUTO_CLOSE int copy = open_resolving(journal->folder, old.text, O_RDWR | O_NOFOLLOW, 0, 0);
    AUTO_CLOSE int from = open(handle_of(file->pin).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const struct disk disk = disk_measure(journal->folder);
    struct stat status;

    if (fstat(copy, &status) < 0)
        return false;

    const struct range added = {status.st_size, item->before.size};
    int64_t growth = added.end - added.start;
    if (growth < 0 || added.end > saver->caps.file || growth > saver->caps.run - saver->stored ||
        !disk_can_take(&disk, growth) || !content_starts_alike(copy, from, added.start) ||
        content_copy_range(from, copy, added) < 0 || lseek(copy, 0, SEEK_END) != added.end ||
        linkat(journal->folder, old.text, journal->folder, journal_content_name(item).text, 0) < 0)
        return false;
    saver->stored += growth;
    journal_note(journal, (struct note){NOTE_COPIED, .item = item->id, .state.size = added.end});
    journal_note(journal, (struct note){NOTE_EXTENDED, .item = item->id});
    return true;
}

static bool may_read(const struct intent *intent, const char *path, const struct stat *status,
                     bool is_own)
{
    (void)path, (void)status, (void)is_own;
    return !((const struct open_file *)intent->context)->private;
}

/* What a command opened stays that command's. Any step may write to what the agent opened. */
static uint32_t step_for(const struct division *division, const struct open_file *file)
{
    file->tracked->is_agents |=
        !file->step || file->step > division->step || !division->steps[file->step - 1].is_command;
    if (!file->tracked->is_agents)
        return file->step;
    if (!division->step)
        return 0;

    const struct step_state *latest = &division->steps[division->step - 1];
    return latest->is_running || !latest->is_command ? division->step : 0;
}

/* The file keeps its watch and its count of writers, and is otherwise as if just opened. */
static void keep_tracking(struct outsiders *outsiders, struct slot *slot, struct open_file *file,
                          const struct stat *status)
{
    struct tracked *tracked = file->tracked;

    tracked->stamp = tracker_stamp_of(status);
    tracked->only_opened = true;
    if (tracked->outsider && !tracker_is_mere_doubt(tracked->outsider))
        tracked->outsider = NULL;
    outsiders_remember(outsiders, slot, S_IFREG, take_pointer(&file->tracked));
}

/* Returns the slot, or NULL if the file no longer has a name. */
static struct slot *carry(struct saver *saver, const struct open_file *file, struct stat *status)
{
    char path[PATH_MAX] = "";
    struct intent intent = {file->pid, file->exe, may_read, .context = file,
                            .step = step_for(saver->division, file)};
    AUTO_SPOT struct spot spot = {path, status, -1, REACH_EMPTY};

    if (fstat(file->pin, status) < 0 ||
        readlink(handle_of(file->pin).path, path, sizeof path - 1) < 0 || !spot_is_named(&spot) ||
        !saver_begin(saver, &intent))
        return NULL;

    struct slot *slot = saver_claim(saver, &intent, &spot);
    const struct item *item = slot ? slot->now : NULL;
    if (item && item->content == CONTENT_UNTOUCHED &&
        !(file->copy.number && extend_copy(saver, file, item)))
        saver_save(saver, &intent, slot, &spot, false);
    if (slot)
        journal_note(&saver->journal, (struct note){NOTE_CARRIED, .slot = slot->id});
    saver_touch(saver, slot);
    saver_settle_claims(saver, &intent.claims, 0);
    free(intent.claims.slots);
    return slot;
}

void open_files_carry(struct saver *saver)
{
    struct division *division = saver->division;
    PACED(.doing = NULL);

    for (size_t i = 0; i < division->open_file_count; i++) {
        struct open_file *file = &division->open_files[i];
        struct outsiders *outsiders = take_pointer(&saver->journal.outsiders);
        struct stat status;
        struct slot *slot = saver->finished ? NULL : carry(saver, file, &status);

        saver->journal.outsiders = outsiders;
        if (slot)
            keep_tracking(outsiders, slot, file, &status);
        if (!saver->finished)
            tracker_release(&outsiders->tracker, file->tracked);
        close(file->pin);
        free(file->exe);
    }
    free(take_pointer(&division->open_files));
    division->open_file_count = 0;
}
