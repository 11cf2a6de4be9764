/*
 * How much the files that the run writes have grown. A write is not trapped, so a file is pinned
 * and measured for as long as it is open for writing. Inotify tells when it may be closed, and when
 * its space is truly free: not at its removal, but when the last use of it ends.
 */
#include "supervisor/limits/growth.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/writers.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/shmem.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/identity.h"
#include "supervisor/tracee/rlimit.h"
#include "supervisor/workers/task.h"

enum {
    NEVER_CLOSED = INT_MAX / 2,
    MANY_PINS = 1024,
};

/* A watch, which no later file shares. A file that can have none stays pinned, under its number. */
struct watch_key {
    int64_t watch;
    dev_t device;
    ino_t inode;
};

struct growing_file {
    struct watch_key key;
    LIST_ENTRY(growing_file) link; /* while it is pinned */
    int pin;                       /* O_PATH, or -1 */
    int writers;   /* a hint: the opens are the run's, but the closes are anybody's */
    bool doubtful; /* there may be fewer: inotify merges closes that come together */
    bool watched;
    bool in_memory;
    int64_t first_length, first_allocated, growth;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t something_pinned = PTHREAD_COND_INITIALIZER;
static struct map files = {.value_size = sizeof(struct growing_file)};
static LIST_HEAD(, growing_file) pinned;
static rlim_t pin_count;
static int events = -1;
static int64_t total;
static bool finished;

static bool follows_all(void)
{
    return usage_limit(LIMIT_DISK) || usage_limit(LIMIT_FILE_SIZE);
}

static bool follows_any(void)
{
    return follows_all() || cgroup_leaves(LIMIT_MEMORY);
}

static void set_growth(struct growing_file *file, int64_t growth)
{
    total += growth - file->growth;
    if (file->in_memory)
        usage_tally()->tmpfs_growth += growth - file->growth;
    file->growth = growth;
}

/* Returns whether the file still has a name. */
static bool measure(struct growing_file *file)
{
    struct stat status;

    if (fstat(file->pin, &status) < 0)
        return true;
    set_growth(file, MAX(0, status.st_blocks * S_BLKSIZE - file->first_allocated));
    if (status.st_size == usage_limit(LIMIT_FILE_SIZE) && status.st_size != file->first_length)
        usage_hit(LIMIT_FILE_SIZE);
    return status.st_nlink > 0;
}

static void unpin(struct growing_file *file)
{
    if (file->pin < 0)
        return;
    close_descriptor(&file->pin);
    LIST_REMOVE(file, link);
    pin_count--;
}

static void forget(struct growing_file *file)
{
    struct watch_key key = file->key;

    set_growth(file, 0);
    unpin(file);
    if (file->watched)
        inotify_rm_watch(events, (int)key.watch);
    map_remove(&files, &key, sizeof key);
}

/* With no writer left it cannot grow, and only its end remains to be heard of. */
static void retire(struct growing_file *file)
{
    measure(file);
    file->writers = 0;
    file->doubtful = false;
    if (file->watched && file->growth && (usage_limit(LIMIT_DISK) || file->in_memory))
        unpin(file);
    else
        forget(file);
}

/* Half of the supervisor's descriptors are left for its other work. */
static rlim_t most_pins(void)
{
    return rlimit_share_of_descriptors(2);
}

/* With no proof to be had, the count is believed only where the pin would do harm. */
static void review(struct growing_file *file)
{
    bool named = measure(file);

    if (file->writers > 0 && (named || (file->watched && !file->doubtful)))
        return;

    enum writers found = writers_find(file->pin);
    if (found == WRITERS_NONE || (found == WRITERS_UNKNOWN && file->writers == 0 &&
                                  (!named || pin_count > MIN(MANY_PINS, most_pins() / 2))))
        retire(file);
}

static void hear(const struct inotify_event *event)
{
    struct growing_file *file =
        map_find(&files, &(struct watch_key){.watch = event->wd}, sizeof(struct watch_key));

    if (!file)
        return;
    /* The watch also ends with a file's last name, if the file is still open under an earlier one.
     */
    file->watched &= !(event->mask & IN_DELETE_SELF);
    file->doubtful = true;
    if (!file->watched && file->pin < 0)
        forget(file);
    else if (event->mask & IN_CLOSE_WRITE && file->writers > 0 && --file->writers == 0)
        review(file);
}

static void catch_up(void)
{
    /* A watch on a file gives events with no name, which are all of one size. */
    alignas(struct inotify_event) char batch[256 * sizeof(struct inotify_event)];

    for (ssize_t length; events >= 0 && (length = read(events, batch, sizeof batch)) > 0;)
        for (size_t at = 0; at < (size_t)length; at += sizeof(struct inotify_event))
            hear((const struct inotify_event *)(batch + at));
}

static void take_reading(void)
{
    for (struct growing_file *file = LIST_FIRST(&pinned), *next; file; file = next) {
        next = LIST_NEXT(file, link);
        review(file);
    }
    catch_up();
}

static bool has_room(int64_t more)
{
    int64_t limit = usage_limit(LIMIT_DISK);

    if (!limit || more <= limit - total)
        return true;
    take_reading();
    if (more <= limit - total)
        return true;
    usage_hit(LIMIT_DISK);
    return false;
}

static struct growing_file *find_or_add(int fd, const struct stat *now)
{
    struct watch_key key = {0, now->st_dev, now->st_ino};

    if (events < 0)
        events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (!map_find(&files, &key, sizeof key)) {
        int watch = inotify_add_watch(events, handle_of(fd).path, IN_CLOSE_WRITE | IN_DELETE_SELF);

        if (watch > 0)
            key = (struct watch_key){.watch = watch};
    }

    size_t count = files.count;
    struct growing_file *file = map_add(&files, &key, sizeof key);
    if (files.count > count)
        *file =
            (struct growing_file){.key = key, .pin = -1, .watched = key.watch, .first_length = -1};
    return file;
}

static int pin(struct growing_file *file, int fd)
{
    if (file->pin >= 0)
        return 0;
    if (pin_count >= most_pins() || (file->pin = open(handle_of(fd).path, O_PATH | O_CLOEXEC)) < 0)
        return -ENFILE;
    LIST_INSERT_HEAD(&pinned, file, link);
    pin_count++;
    pthread_cond_signal(&something_pinned);
    return 0;
}

static int follow(int fd, const struct stat *before, int writers)
{
    AS_SUPERVISOR;
    struct statfs system;
    struct stat now;

    if (fstat(fd, &now) < 0 || !S_ISREG(now.st_mode) || shmem_is_device(now.st_dev))
        return 0;

    bool in_memory = fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
    if (!in_memory && !follows_all())
        return 0;

    HOLD(&lock);
    catch_up();

    struct growing_file *file = find_or_add(fd, &now);
    if (file->first_length < 0) {
        bool existed = before && before->st_dev == now.st_dev && before->st_ino == now.st_ino;

        file->in_memory = in_memory;
        file->first_length = now.st_size;
        file->first_allocated = (existed ? before : &now)->st_blocks * S_BLKSIZE;
    }

    int result = pin(file, fd);
    if (result < 0 && !file->growth)
        forget(file);
    if (result < 0)
        return result;
    file->writers = MIN(file->writers + writers, NEVER_CLOSED);
    if (file->writers == 0)
        review(file);
    return has_room(0) ? 0 : -EDQUOT;
}

static bool is_followed_writer(int fd)
{
    int access = fd >= 0 && follows_any() ? fcntl(fd, F_GETFL) & O_ACCMODE : O_RDONLY;

    return access == O_WRONLY || access == O_RDWR;
}

int growth_follow(int fd, const struct resolved_path *resolved)
{
    int result =
        is_followed_writer(fd) ? follow(fd, resolved->missing ? NULL : &resolved->status, 1) : 0;

    if (result == 0)
        return fd;
    close(fd);
    return result;
}

long growth_retry(long (*attempt)(void *context), void *context)
{
    HOLD(&lock);

    return attempt(context);
}

int growth_inherit(int fd)
{
    return is_followed_writer(fd) ? follow(fd, NULL, NEVER_CLOSED) : 0;
}

void growth_revisit(const struct resolved_path *resolved)
{
    if (follows_any())
        follow(resolved->object, &resolved->status, 0);
}

bool growth_admits(const struct stat *file, int64_t allocated)
{
    AS_SUPERVISOR;
    HOLD(&lock);

    return !S_ISREG(file->st_mode) || shmem_is_device(file->st_dev) ||
           has_room(allocated - file->st_blocks * S_BLKSIZE);
}

static void keep_measuring(void *unused)
{
    (void)unused;
    for (;;) {
        usleep(SAMPLE_MILLISECONDS * 1000);

        HOLD(&lock);
        /* The keeper counts on hearing soon that a file in memory has gone. */
        while (LIST_EMPTY(&pinned) && !usage_tally()->tmpfs_growth)
            pthread_cond_wait(&something_pinned, &lock);
        if (finished)
            return;
        take_reading();
        has_room(0);
    }
}

int growth_start(void)
{
    return follows_any() ? task_start(keep_measuring, NULL) : 0;
}

void growth_finish(void)
{
    HOLD(&lock);

    take_reading();
    has_room(0);
    finished = true;
}
