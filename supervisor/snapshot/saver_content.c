/* Puts a file's content in the store, by link or by copy, within the caps. */
#include <fcntl.h>

#include "base/disk.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/reach.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/tracee/identity.h"
#include "undo/store/content.h"

enum {
    LONG_COPY = 1 << 20
};

static const char disk_full[] = "the store's disk is full";
static const char too_large[] = "too large (--undo-max-file)";

/* Its note goes first, so that no journal ever names a content that is not there. */
static void drop_link(struct saver *saver, const struct item *item)
{
    struct content_name name = journal_content_name(item);
    struct stat status;

    journal_flush(&saver->journal);
    if (fstatat(saver->journal.folder, name.text, &status, 0) == 0)
        saver->stored -= disk_weight(&status);
    unlinkat(saver->journal.folder, name.text, 0);
}

static int object(struct intent *intent, const char *reason)
{
    intent->unsaved_reason = reason;
    return DETOUR_UNSAVED;
}

static int lose(struct saver *saver, struct intent *intent, const struct item *item,
                const char *reason)
{
    bool linked = item->content == CONTENT_LINKED;

    if (intent->insists)
        return object(intent, reason);
    journal_note(&saver->journal,
                 (struct note){NOTE_LOST, .item = item->id, .text = must_copy(reason)});
    if (linked)
        drop_link(saver, item);
    return 0;
}

/* A link is as good as a copy only if nothing is left that could see or change the file. */
static bool try_link(struct saver *saver, struct item *item, int fd, const struct stat *status,
                     int folder, const char *name)
{
    if (status->st_nlink != 1 || status->st_size != item->before.size ||
        status->st_mtim.tv_sec != item->before.mtime ||
        status->st_mtim.tv_nsec != item->before.mtime_ns || !content_is_unshared(fd) ||
        linkat(folder, name, saver->journal.folder, journal_content_name(item).text, 0) < 0)
        return false;
    journal_note(&saver->journal, (struct note){NOTE_LINKED, .item = item->id});
    saver->stored += disk_weight(status);
    return true;
}

static const char *reason_for(int64_t failure)
{
    return failure == -ENOSPC ? disk_full : strerror((int)-failure);
}

static int fail_copy(struct saver *saver, struct intent *intent, const struct item *item,
                     int64_t failure)
{
    return failure == -ECANCELED ? -ECANCELED : lose(saver, intent, item, reason_for(failure));
}

/* This alone needs no mutex, if the item is marked as being copied. */
static int64_t copy_bytes(const struct saver *saver, const struct item *item, int fd)
{
    return item->content == CONTENT_LINKED ? journal_detach_content(&saver->journal, item, fd)
                                           : journal_copy_content(&saver->journal, item, fd);
}

static void note_copy(struct saver *saver, const struct item *item, int64_t size)
{
    journal_note(&saver->journal, (struct note){NOTE_COPIED, .item = item->id, .state.size = size});
}

static int put_off(struct intent *intent, struct long_copy copy)
{
    intent->claims.long_copy = copy;
    return DETOUR_AGAIN;
}

static int copy(struct saver *saver, struct intent *intent, struct item *item, int fd,
                int64_t weight)
{
    int64_t added = item->content == CONTENT_LINKED ? 0 : weight;
    int kept = weight > LONG_COPY && intent->is_hurried ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;

    if (kept >= 0) {
        item->copying = true;
        saver->copiers++;
        saver->stored += added;
        return put_off(intent, (struct long_copy){item, kept, added});
    }

    int64_t size = copy_bytes(saver, item, fd);
    if (size < 0)
        return fail_copy(saver, intent, item, size);
    saver->stored += added;
    note_copy(saver, item, size);
    return 0;
}

/* The call must start again before it can be stopped, so a failure is kept for it until then. */
static void end_long_copy(struct saver *saver, struct intent *intent, struct long_copy copy,
                          int64_t size)
{
    HOLD(&saver->mutex);

    copy.item->copying = false;
    saver->copiers--;
    pthread_cond_broadcast(&saver->copied);
    if (size >= 0) {
        note_copy(saver, copy.item, size);
    } else {
        saver->stored -= copy.weight;
        if (size != -ECANCELED && intent->insists)
            copy.item->copy_failure = reason_for(size);
        else
            fail_copy(saver, intent, copy.item, size);
    }
    saver_flush(saver);
}

/* The item goes with the ledger once the saver is finished. */
static void await_copy(struct saver *saver, const struct item *item)
{
    HOLD(&saver->mutex);

    while (!saver->finished && item->copying)
        pthread_cond_wait(&saver->copied, &saver->mutex);
}

int saver_catch_up(struct saver *saver, struct intent *intent)
{
    const struct long_copy copy = intent->claims.long_copy;
    AUTO_CLOSE int from = copy.from;
    AS_SUPERVISOR;

    if (from < 0) {
        await_copy(saver, copy.item);
        return DETOUR_AGAIN;
    }

    int64_t size = copy_bytes(saver, copy.item, from);
    end_long_copy(saver, intent, copy, size);
    return size == -ECANCELED ? -ECANCELED : DETOUR_AGAIN;
}

static int copy_if_it_fits(struct saver *saver, struct intent *intent, struct item *item, int fd,
                           int64_t weight)
{
    const char *failure = take_pointer(&item->copy_failure);

    if (weight > saver->caps.file)
        failure = too_large;
    return failure ? lose(saver, intent, item, failure) : copy(saver, intent, item, fd, weight);
}

static int copy_with_gaps(struct saver *saver, struct intent *intent, struct item *item, int fd,
                          const struct gap_filling *withheld)
{
    off_t size = 0;
    AUTO_CLOSE int gapped = gaps_make(fd, withheld, &size);

    if (size > saver->caps.file)
        return lose(saver, intent, item, too_large);

    int64_t stored = gapped < 0 ? gapped : journal_copy_content(&saver->journal, item, gapped);
    if (stored < 0)
        return fail_copy(saver, intent, item, stored);
    saver->stored += stored;
    note_copy(saver, item, size);
    return 0;
}

static void list_withheld(const struct saver *saver, const struct intent *intent, int fd,
                          bool is_private, struct gap_filling *out)
{
    const struct gap_filling *known = intent->withheld;

    if (known && known->values.length) {
        buffer_add(&out->values, known->values.data, known->values.length);
        buffer_add(&out->sources, buffer_text(&known->sources), known->sources.length);
    }
    if (is_private)
        gaps_recognize(fd, &saver->marks, out);
}

int saver_save_content(struct saver *saver, struct intent *intent, struct item *item, int folder,
                       const char *name, bool doomed, bool is_private)
{
    if (item->copying)
        return put_off(intent, (struct long_copy){item, .from = -1});
    if (item->content != CONTENT_UNTOUCHED || !state_is(&item->before, S_IFREG))
        return 0;

    AUTO_CLOSE int fd = reach_open(folder, name, O_RDONLY);
    struct stat status = {0};
    int result = fd < 0 ? fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) : fstat(fd, &status);

    if (result == 0 && status.st_size == 0) {
        note_copy(saver, item, 0);
        return 0;
    }
    if (intent->discards)
        return lose(saver, intent, item, "the disk was full");
    if (fd < 0)
        return lose(saver, intent, item, fd == -EACCES ? "it could not be read" : strerror(-fd));
    if (disk_weight(&status) > saver->caps.run - saver->stored - saver->journal.length)
        return lose(saver, intent, item, "the store is full (--undo-max-total)");

    AUTO_GAP_FILLING struct gap_filling withheld = {0};
    list_withheld(saver, intent, fd, is_private, &withheld);
    if (withheld.values.length)
        return copy_with_gaps(saver, intent, item, fd, &withheld);
    if (doomed && try_link(saver, item, fd, &status, folder, name))
        return 0;
    return copy_if_it_fits(saver, intent, item, fd, disk_weight(&status));
}

int saver_detach(struct saver *saver, struct intent *intent, struct item *item)
{
    if (item->content != CONTENT_LINKED)
        return 0;
    if (item->copying)
        return put_off(intent, (struct long_copy){item, .from = -1});

    AUTO_CLOSE int fd = journal_open_content(&saver->journal, item);
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0)
        return copy_if_it_fits(saver, intent, item, fd, disk_weight(&status));
    return lose(saver, intent, item, strerror(fd < 0 ? -fd : errno));
}

int saver_detach_earlier(struct saver *saver, const struct stat *status)
{
    const struct storage *storage = division_find_link(saver, status);

    if (!storage)
        return 0;

    const struct item item = {.storage = *storage,
                              .before.mtime = status->st_mtim.tv_sec,
                              .before.mtime_ns = status->st_mtim.tv_nsec};
    AUTO_CLOSE int fd =
        reach_open(saver->journal.folder, journal_content_name(&item).text, O_RDONLY);
    int64_t size = fd < 0 ? fd : journal_detach_content(&saver->journal, &item, fd);
    return size < 0 ? (int)size : 0;
}

static bool is_newborn(const struct saver *saver, const struct resolved_path *resolved)
{
    AUTO_STATE struct state found = {0};

    return saver->first_making_us && resolved_is(resolved, S_IFREG) &&
           state_read_path(resolved_text(resolved), &found) == 0 &&
           found.born_us >= saver->first_making_us;
}

int saver_check_unrecorded(struct saver *saver, struct intent *intent,
                           const struct resolved_path *resolved)
{
    const struct item *known = saver_item_with_inode(saver, &resolved->status);
    bool has_content = resolved_is(resolved, S_IFDIR) ||
                       (resolved_is(resolved, S_IFREG) && resolved->status.st_size);

    if (!intent->insists || saver->undoing || !has_content ||
        (known && known->content == CONTENT_LOST))
        return 0;
    if (!saver->failure)
        return known && saver->journal.unwritten.length ? object(intent, disk_full) : 0;
    if ((known && item_is_saved(known)) || is_newborn(saver, resolved))
        return 0;
    return object(intent, saver->failure);
}

void saver_release(struct saver *saver, struct item *item)
{
    journal_note(&saver->journal, (struct note){NOTE_RELEASED, .item = item->id});
    drop_link(saver, item);
}
