/* Puts a file's content in the store, by link or by copy, within the caps. */
#include <fcntl.h>

#include "base/disk.h"
#include "base/memory.h"
#include "base/reach.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/snapshot/division_parts.h"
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

/* Where the names lock was let go, the call must start again before it can be stopped. */
static int fail_copy(struct saver *saver, struct intent *intent, struct item *item, int failure,
                     bool let_go)
{
    const char *reason = failure == -ENOSPC ? disk_full : strerror(-failure);

    if (failure == -ECANCELED)
        return failure;
    if (!let_go)
        return lose(saver, intent, item, reason);
    if (intent->insists)
        item->copy_failure = reason;
    else
        lose(saver, intent, item, reason);
    return DETOUR_AGAIN;
}

static int copy(struct saver *saver, struct intent *intent, struct item *item, int fd,
                int64_t weight)
{
    bool lets_go = weight > LONG_COPY && names_are_locked() && !intent->holds_on;
    bool linked = item->content == CONTENT_LINKED;
    int64_t added = linked ? 0 : weight;

    saver->stored += added;
    if (lets_go) {
        item->copying = true;
        saver->copiers++;
        names_unlock();
        pthread_mutex_unlock(&saver->mutex);
    }

    int64_t size =
        (linked ? journal_detach_content : journal_copy_content)(&saver->journal, item, fd);
    if (lets_go) {
        pthread_mutex_lock(&saver->mutex);
        item->copying = false;
        saver->copiers--;
        pthread_cond_broadcast(&saver->copied);
    }
    if (size < 0) {
        saver->stored -= added;
        return fail_copy(saver, intent, item, (int)size, lets_go);
    }
    journal_note(&saver->journal, (struct note){NOTE_COPIED, .item = item->id, .state.size = size});
    return lets_go ? DETOUR_AGAIN : 0;
}

static int copy_if_it_fits(struct saver *saver, struct intent *intent, struct item *item, int fd,
                           int64_t weight)
{
    const char *failure = take_pointer(&item->copy_failure);

    if (weight > saver->caps.file)
        failure = too_large;
    return failure ? lose(saver, intent, item, failure) : copy(saver, intent, item, fd, weight);
}

static int copy_with_gaps(struct saver *saver, struct intent *intent, struct item *item, int fd)
{
    off_t size = 0;
    AUTO_CLOSE int gapped = gaps_make(fd, intent->withheld, &size);

    if (size > saver->caps.file)
        return lose(saver, intent, item, too_large);

    int64_t stored = gapped < 0 ? gapped : journal_copy_content(&saver->journal, item, gapped);
    if (stored < 0)
        return fail_copy(saver, intent, item, (int)stored, false);
    saver->stored += stored;
    journal_note(&saver->journal, (struct note){NOTE_COPIED, .item = item->id, .state.size = size});
    return 0;
}

static int await_copy(struct saver *saver)
{
    names_unlock();
    pthread_cond_wait(&saver->copied, &saver->mutex);
    return DETOUR_AGAIN;
}

int saver_save_content(struct saver *saver, struct intent *intent, struct item *item, int folder,
                       const char *name, bool doomed)
{
    if (item->copying)
        return await_copy(saver);
    if (item->content != CONTENT_UNTOUCHED || !state_is(&item->before, S_IFREG))
        return 0;

    AUTO_CLOSE int fd = reach_open(folder, name, O_RDONLY);
    struct stat status = {0};
    int result = fd < 0 ? fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) : fstat(fd, &status);

    if (result == 0 && status.st_size == 0) {
        journal_note(&saver->journal, (struct note){NOTE_COPIED, .item = item->id});
        return 0;
    }
    if (intent->discards)
        return lose(saver, intent, item, "the disk was full");
    if (fd < 0)
        return lose(saver, intent, item, fd == -EACCES ? "it could not be read" : strerror(-fd));
    if (disk_weight(&status) > saver->caps.run - saver->stored - saver->journal.length)
        return lose(saver, intent, item, "the store is full (--undo-max-total)");
    if (intent->withheld && intent->withheld->values.length)
        return copy_with_gaps(saver, intent, item, fd);
    if (doomed && try_link(saver, item, fd, &status, folder, name))
        return 0;
    return copy_if_it_fits(saver, intent, item, fd, disk_weight(&status));
}

int saver_detach(struct saver *saver, struct intent *intent, struct item *item)
{
    if (item->content != CONTENT_LINKED)
        return 0;
    if (item->copying)
        return await_copy(saver);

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

    if (!intent->insists || !has_content || (known && known->content == CONTENT_LOST))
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
