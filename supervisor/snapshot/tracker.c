/* Counts the writers of the run's files. */
#include "supervisor/snapshot/tracker.h"

#include <fcntl.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/writers.h"
#include "helpers/message.h"
#include "supervisor/resolve/resolved_path.h"

enum {
    FOLDERS_BETWEEN_SWEEPS = 1024,
    /* An open is of no interest, but keeps the end before it and the end after it apart. */
    FILE_EVENTS = IN_CLOSE_WRITE | IN_OPEN,
};

static const char opened_outside[] = "another program opened it for writing during the run";
static const char not_watched[] = "sysgate could not watch it for other writers";
static const char no_inotify[] =
    "sysgate could not watch it for other writers, as this user's inotify limits were reached";

struct folder_watch {
    int watch;
    size_t files;
};

bool tracker_is_mere_doubt(const char *outsider)
{
    return strcmp(outsider, not_watched) == 0 || strcmp(outsider, no_inotify) == 0;
}

void tracker_init(struct tracker *tracker)
{
    *tracker = (struct tracker){.events = -1,
                                .files.value_size = sizeof(struct tracked *),
                                .watches.value_size = sizeof(struct tracked *),
                                .folders.value_size = sizeof(struct folder_watch)};
    TAILQ_INIT(&tracker->closed);
}

/*
 * The last close of an inotify instance sleeps through a grace period, which takes longer than all
 * the rest of a short run. So the last reference is left in a socket that holds itself. The exit
 * makes that garbage, which the kernel collects on a thread of its own.
 */
void tracker_abandon(const struct tracker *tracker)
{
    const struct buffer nothing = {0};
    int ends[2];

    if (tracker->events >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
        message_send(ends[0], &nothing, tracker->events) == 0)
        message_send(ends[0], &nothing, ends[1]);
}

struct state tracker_stamp_of(const struct stat *status)
{
    return (struct state){.mode = status->st_mode,
                          .uid = status->st_uid,
                          .gid = status->st_gid,
                          .size = S_ISREG(status->st_mode) ? status->st_size : 0,
                          .mtime = status->st_mtim.tv_sec,
                          .mtime_ns = status->st_mtim.tv_nsec,
                          .inode = state_inode(status->st_ino)};
}

static bool has_same_content(const struct state *a, const struct state *b)
{
    return a->size == b->size && state_same_time(a, b);
}

/* A write takes set-id bits away. A FIFO gets a new time from whatever passes through it. */
bool tracked_is_as_stamped(const struct tracked *file, const struct state *found)
{
    const struct state *stamp = &file->stamp;
    bool has_content = state_is(stamp, S_IFREG) || state_is(stamp, S_IFLNK);

    return !((stamp->mode ^ found->mode) & ~(S_ISUID | S_ISGID)) && stamp->uid == found->uid &&
           stamp->gid == found->gid &&
           (!has_content || tracked_is_open(file) || has_same_content(stamp, found));
}

static struct tracked *find_in(const struct map *map, const void *key, size_t length)
{
    struct tracked **entry = map_find(map, key, length);

    return entry ? *entry : NULL;
}

struct tracked *tracker_find(const struct tracker *tracker, const struct stat *status)
{
    const struct file_key key = file_key_of(status);

    return find_in(&tracker->files, &key, sizeof key);
}

static void enter(struct tracker *tracker, struct tracked *file, const struct stat *status)
{
    file->key = file_key_of(status);
    file->stamp.inode = state_inode(status->st_ino);
    *(struct tracked **)map_add(&tracker->files, &file->key, sizeof file->key) = file;
}

static void leave(struct tracker *tracker, const struct tracked *file)
{
    if (find_in(&tracker->files, &file->key, sizeof file->key) == file)
        map_remove(&tracker->files, &file->key, sizeof file->key);
}

struct tracked *tracker_use(struct tracker *tracker, const struct stat *status,
                            const struct slot *slot)
{
    struct tracked *file = tracker_find(tracker, status);

    if (!file || (file->slot != slot && !file->calls && tracked_may_be_gone(file, status))) {
        file = must_allocate(1, sizeof *file);
        file->stamp = tracker_stamp_of(status);
        enter(tracker, file, status);
    }
    file->uses++;
    return file;
}

void tracker_renumber(struct tracker *tracker, struct tracked *file, const struct stat *status)
{
    leave(tracker, file);
    enter(tracker, file, status);
}

static void set_queued(struct tracker *tracker, struct tracked *file, bool queued)
{
    if (file->queued)
        TAILQ_REMOVE(&tracker->closed, file, link);
    if (queued)
        TAILQ_INSERT_TAIL(&tracker->closed, file, link);
    tracker->closed_count += (size_t)queued - file->queued;
    file->queued = queued;
}

static void stop_watching(struct tracker *tracker, struct tracked *file)
{
    if (file->watch) {
        inotify_rm_watch(tracker->events, file->watch);
        map_remove(&tracker->watches, &file->watch, sizeof file->watch);
    }
    if (file->folder)
        file->folder->files--;
    set_queued(tracker, file, false);
    file->folder = NULL;
    file->watch = 0;
    file->writers = 0;
    file->uncounted = false;
}

void tracker_release(struct tracker *tracker, struct tracked *file)
{
    if (!file || --file->uses)
        return;
    stop_watching(tracker, file);
    leave(tracker, file);
    free(file->staged);
    free(file);
}

void tracker_lose_count(struct tracker *tracker, struct tracked *file)
{
    file->uncounted = true;
    set_queued(tracker, file, true);
}

/* A watch takes the right to read, which an owner can give itself for a moment. */
static int add_watch(int events, const char *path, bool handle)
{
    int watch =
        or_errno(inotify_add_watch(events, path, FILE_EVENTS | (handle ? 0 : IN_DONT_FOLLOW)));
    if (watch != -EACCES)
        return watch;

    AUTO_CLOSE int pin = open(path, O_PATH | O_CLOEXEC | (handle ? 0 : O_NOFOLLOW));
    const struct handle pinned = handle_of(pin);
    struct stat status;

    if (fstat(pin, &status) < 0 || !S_ISREG(status.st_mode) ||
        chmod(pinned.path, (status.st_mode & ALLPERMS) | S_IRUSR) < 0)
        return watch;
    watch = or_errno(inotify_add_watch(events, pinned.path, FILE_EVENTS));
    chmod(pinned.path, status.st_mode & ALLPERMS);
    return watch;
}

void tracker_watch(struct tracker *tracker, struct tracked *file, const char *path, bool handle)
{
    if (file->watch)
        return;
    if (tracker->events < 0)
        tracker->events = or_errno(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));

    int watch = tracker->events < 0 ? tracker->events : add_watch(tracker->events, path, handle);
    if (watch < 0 || map_find(&tracker->watches, &watch, sizeof watch)) {
        file->outsider = watch == -EMFILE || watch == -ENOSPC ? no_inotify : not_watched;
        tracker_lose_count(tracker, file);
        return;
    }
    file->watch = watch;
    *(struct tracked **)map_add(&tracker->watches, &watch, sizeof watch) = file;
    set_queued(tracker, file, true);
}

static bool is_in_use(void *value, void *context)
{
    const struct folder_watch *folder = value;

    if (!folder->files && folder->watch > 0)
        inotify_rm_watch(((const struct tracker *)context)->events, folder->watch);
    return folder->files;
}

/*
 * Inotify merges an event into the one before it if they are alike, so that an outsider's end could
 * hide behind the run's. The folder's own event for each comes between the two.
 */
void tracker_watch_folder(struct tracker *tracker, struct tracked *file, const struct state *folder,
                          int fd)
{
    const int64_t key[] = {folder->inode, folder->born_us};

    if (!file->watch || file->folder || fd < 0)
        return;
    if (tracker->folders.count >= tracker->folders_kept + FOLDERS_BETWEEN_SWEEPS) {
        map_sweep(&tracker->folders, is_in_use, tracker);
        tracker->folders_kept = tracker->folders.count;
    }
    file->folder = map_add(&tracker->folders, key, sizeof key);
    file->folder->files++;
    if (!file->folder->watch)
        file->folder->watch =
            inotify_add_watch(tracker->events, handle_of(fd).path, IN_CLOSE_WRITE);
}

void tracker_count_writer(struct tracker *tracker, struct tracked *file)
{
    file->writers++;
    file->ever_opened = true;
    file->unwritten = false;
    set_queued(tracker, file, file->uncounted);
}

static bool doubt(void *value, void *tracker)
{
    struct tracked *file = *(struct tracked **)value;

    file->outsider = file->outsider ?: not_watched;
    tracker_lose_count(tracker, file);
    return true;
}

static void hear(struct tracker *tracker, const struct inotify_event *event)
{
    struct tracked *file = find_in(&tracker->watches, &event->wd, sizeof event->wd);

    if (event->mask & IN_Q_OVERFLOW)
        map_sweep(&tracker->watches, doubt, tracker);
    if (!file || event->mask & IN_OPEN)
        return;
    if (event->mask & IN_IGNORED) {
        /* It is gone, and its number is free for another file. */
        stop_watching(tracker, file);
        leave(tracker, file);
    } else if (file->writers == 0 && !file->uncounted) {
        file->outsider = file->outsider ?: opened_outside;
    } else if (file->writers && --file->writers == 0) {
        set_queued(tracker, file, true);
    }
}

size_t tracker_hear(struct tracker *tracker)
{
    alignas(struct inotify_event) char batch[16 << 10];
    size_t count = 0;

    for (ssize_t length = sizeof batch;
         tracker->events >= 0 && length > (ssize_t)sizeof batch / 2;) {
        length = read(tracker->events, batch, sizeof batch);
        for (ssize_t at = 0; at < length; count++) {
            const struct inotify_event *event = (const void *)(batch + at);

            hear(tracker, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
    return count;
}

struct tracked *tracker_next_closed(struct tracker *tracker)
{
    struct tracked *file = TAILQ_FIRST(&tracker->closed);

    if (file)
        set_queued(tracker, file, true);
    return file;
}

/* Older kernels stamp files by a clock that ticks, and a write within the tick would not show. */
static bool is_of_this_tick(const struct stat *status)
{
    return clock_us_of(status->st_mtim) == clock_files_us();
}

static bool is_still(int pin, const struct state *stamp)
{
    struct stat status;

    if (fstat(pin, &status) < 0)
        return false;

    const struct state found = tracker_stamp_of(&status);
    return has_same_content(stamp, &found);
}

/*
 * In this order, whoever wrote before the stamp either still has it open or is heard of. The second
 * look is for a writer of the run's that made its last write, and closed, just after the stamp.
 */
void tracker_settle(struct tracker *tracker, struct tracked *file, int pin)
{
    struct stat status;

    if (file->calls || fstat(pin, &status) < 0 || !file_key_is(&file->key, &status) ||
        is_of_this_tick(&status))
        return;

    enum writers writers = writers_find(pin);
    tracker_hear(tracker);
    if (writers == WRITERS_SOME || (writers == WRITERS_UNKNOWN && file->uncounted))
        return;

    const struct state found = tracker_stamp_of(&status);
    if (!is_still(pin, &found))
        return;
    file->only_opened &= has_same_content(&file->stamp, &found);
    file->unwritten = file->only_opened;
    if (file->unwritten)
        file->outsider = NULL;
    file->stamp.size = found.size;
    file->stamp.mtime = found.mtime;
    file->stamp.mtime_ns = found.mtime_ns;
    stop_watching(tracker, file);
}
