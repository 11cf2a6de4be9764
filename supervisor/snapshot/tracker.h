/*
 * Tells whether anybody but the run has written to a file. A write is not trapped, but every
 * descriptor that the run writes through was opened by the supervisor, and inotify reports the end
 * of each, whoever had it. One end too many is an outsider's. When a file has no writer left it is
 * settled: its size and time are taken down, and from then on any change to them is an outsider's.
 *
 * The caller locks.
 */
#pragma once

#include <sys/queue.h>
#include <sys/stat.h>

#include "base/map.h"
#include "undo/store/state.h"

struct file_key {
    dev_t device;
    ino_t inode;
};

/* Anything but a folder, that is at a name which the run has changed. */
struct tracked {
    struct file_key key;
    struct state stamp;   /* its type, mode and owner; and unless it is open, its size and time */
    const char *outsider; /* what shows that another program has had a hand in it, or NULL */
    struct slot *slot;    /* the latest to hold it, or NULL */
    unsigned uses;        /* by slots and by calls under way; it is forgotten with the last */
    unsigned calls;       /* under way, which may have changed it since the stamp */

    bool made; /* by an open of the run's */
    bool ever_opened;
    bool only_opened; /* that is all that the run has done to it */
    bool unwritten;   /* and it was as before when it was settled */
    bool uncounted;   /* the run may have writers that were not counted */
    bool is_agents;   /* it has stayed open from a step that was no command */
    unsigned writers;
    int watch;
    struct folder_watch *folder;
    bool queued;
    TAILQ_ENTRY(tracked) link;

    char *staged; /* what it stages, if it is git's index */
};

struct tracker {
    int events; /* inotify's, or -1 */
    struct map files, watches, folders;
    size_t folders_kept;          /* by the last sweep */
    TAILQ_HEAD(, tracked) closed; /* waiting to be settled, the oldest first */
    size_t closed_count;
};

void tracker_init(struct tracker *tracker);
/* Once, for a process that is about to exit. */
void tracker_abandon(const struct tracker *tracker);

static inline struct file_key file_key_of(const struct stat *status)
{
    return (struct file_key){status->st_dev, status->st_ino};
}

static inline bool file_key_is(const struct file_key *key, const struct stat *status)
{
    return key->device == status->st_dev && key->inode == status->st_ino;
}

struct tracked *tracker_find(const struct tracker *tracker, const struct stat *status);
/* Finds or adds the file that is at the slot, with one more use. */
struct tracked *tracker_use(struct tracker *tracker, const struct stat *status,
                            const struct slot *slot);
/* `file` may be NULL. */
void tracker_release(struct tracker *tracker, struct tracked *file);
/* For a file that is the same under a new number, as on overlayfs after its first change. */
void tracker_renumber(struct tracker *tracker, struct tracked *file, const struct stat *status);

/* Before the run can write to it. `path` may be a handle, and is followed only if it is. */
void tracker_watch(struct tracker *tracker, struct tracked *file, const char *path, bool handle);
/* Makes the count exact for a watched file in this folder, which `fd` is. */
void tracker_watch_folder(struct tracker *tracker, struct tracked *file, const struct state *folder,
                          int fd);
void tracker_count_writer(struct tracker *tracker, struct tracked *file);
/* Until it is next settled, whatever is written to it counts as the run's. */
void tracker_lose_count(struct tracker *tracker, struct tracked *file);
/* Takes in what inotify has to say. Returns how many events there were. */
size_t tracker_hear(struct tracker *tracker);

/* The file that has waited longest to be settled, which goes to the back of the queue; or NULL. */
struct tracked *tracker_next_closed(struct tracker *tracker);
/* `pin` is O_PATH. Does nothing if that is another file, or if anybody has it open for writing. */
void tracker_settle(struct tracker *tracker, struct tracked *file, int pin);
/* Whether such an `outsider` says only that the file could not be watched. */
bool tracker_is_mere_doubt(const char *outsider);

struct state tracker_stamp_of(const struct stat *status);
/* Whether the file is as the run's own doings would have left it. */
bool tracked_is_as_stamped(const struct tracked *file, const struct state *found);

static inline bool tracked_is_open(const struct tracked *file)
{
    return file->watch || file->uncounted;
}

/*
 * For a file with that number, found by a name that is not the tracked one's. If it has no other,
 * then an outsider has removed the tracked file, and the number has been used again.
 */
static inline bool tracked_may_be_gone(const struct tracked *file, const struct stat *found)
{
    return !file->watch && found->st_nlink == 1;
}
