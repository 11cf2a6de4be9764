/* Opens the store of an earlier run, and puts in order what a killed one left half done. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "undo/store/history.h"

enum {
    PATIENCE_MILLISECONDS = 5000
};

/* Waits a little for the keeper of a run that is over to be gone too; see crash.h. */
static void await_keeper(const char *run_folder)
{
    AUTO_CLOSE int fd = run_folder ? open(run_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    for (struct flock lock = {.l_type = F_WRLCK};
         fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
         clock_milliseconds() < deadline;
         lock = (struct flock){.l_type = F_WRLCK})
        usleep(1000);
}

/* The last moment at which the run is known to have been alive. */
static int64_t last_alive_us(const struct journal *journal)
{
    struct stat status;

    return fstat(journal->fd, &status) < 0
               ? 1
               : state_time_us(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* A content is stored before its note is written. A stray link would share a file with the tree. */
static void remove_strays(const struct journal *journal)
{
    const struct ledger *ledger = &journal->ledger;
    int fd = openat(journal->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *rest;
        size_t id = strtoul(entry->d_name, &rest, 10);

        if (ledger->part)
            id = id == (size_t)ledger->part && *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
        if (id && (id > ledger->item_count || !item_is_saved(ledger->items[id - 1])))
            unlinkat(fd, entry->d_name, 0);
    }
}

/* Returns the item that the move would have destroyed, if it is taken back. */
static const struct item *cancel_unmade_move(struct journal *journal)
{
    const struct move move = journal->ledger.move;
    AUTO_FREE char *path = move.inode ? ledger_path(&journal->ledger, move.slots[0]) : NULL;
    AUTO_STATE struct state found = {0};

    if (!move.inode || (path && (state_read_path(path, &found) < 0 || found.inode != move.inode)))
        return NULL;
    journal_note(journal, (struct note){.op = NOTE_CANCEL});
    return move.items[1];
}

/*
 * For a run that was killed: takes back a last move that it noted and never made. With `tidying`,
 * it also clears the store of what no note accounts for.
 */
static void settle(struct journal *journal, bool tidying)
{
    const struct item *spared = cancel_unmade_move(journal);

    if (spared && spared->content == CONTENT_LINKED)
        journal_note(journal, (struct note){NOTE_RELEASED, .item = spared->id});
    if (tidying)
        remove_strays(journal);
}

static void list(struct changes *changes, bool for_undo)
{
    struct ledger *ledger = &changes->journal.ledger;

    if (changes->journal.fd >= 0 && !ledger->workspace)
        ledger->stopped = must_copy("its journal is empty");
    if (!ledger->workspace)
        return;
    if (!ledger->ended_us) {
        changes->crashed_us = last_alive_us(&changes->journal);
        settle(&changes->journal, for_undo);
    } else if (ledger->late) {
        changes->crashed_us = ledger->ended_us;
    }
    changes_list(changes);
}

int changes_load_part(const char *run_folder, off_t offset, bool for_undo, struct changes *out,
                      struct error *error)
{
    journal_init(&out->journal);
    if (for_undo)
        await_keeper(run_folder);

    int result = journal_open_part(&out->journal, run_folder, offset, for_undo, error);
    if (result == 0)
        list(out, for_undo);
    return result;
}

static int load_parts(const char *run_folder, bool for_undo, struct changes *out,
                      struct error *error)
{
    AUTO_HISTORY struct history history = {0};
    struct run_id id;

    changes_free(out);
    snprintf(id.text, sizeof id.text, "%s", path_base_name(run_folder));

    int result = history_open(&history, &id, 1, false, error);
    if (result < 0)
        return result;
    return for_undo ? history_load_for_undo(&history, 1, out, error)
                    : history_load(&history, 0, out, error);
}

int changes_load(const char *run_folder, bool for_undo, struct changes *out, struct error *error)
{
    journal_init(&out->journal);
    if (for_undo)
        await_keeper(run_folder);

    int result = journal_open(&out->journal, run_folder, for_undo, error);
    if (result == 0 && out->journal.ledger.part)
        return load_parts(run_folder, for_undo, out, error);
    if (result == 0)
        list(out, for_undo);
    return result;
}
