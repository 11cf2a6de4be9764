/* What the saver's files share. All of it needs the saver's mutex. */
#pragma once

#include <pthread.h>

#include "base/reach.h"
#include "supervisor/snapshot/origins.h"
#include "supervisor/snapshot/saver.h"
#include "supervisor/snapshot/scope.h"

/* The folders on the way to the name that was claimed last. The next is most often beside it. */
struct trail {
    struct footing {
        struct slot *slot;
        size_t end; /* of its name in `path` */
    } * steps;
    size_t count, capacity;
    char *path;
};

struct saver {
    char *run_folder;
    struct scope scope;
    struct origins origins;
    struct saver_caps caps;
    struct buffer marks;                   /* of bound secrets */
    const struct agent_state *agent_state; /* or NULL */
    struct division *division;             /* or NULL */
    atomic_llong first_making_us; /* no file of the run's own is older; 0 if it has made none */

    pthread_mutex_t mutex;
    pthread_cond_t copied;
    struct journal journal;
    struct outsiders *outsiders; /* kept as long as the saver; the journal only borrows them */
    struct map inodes;           /* device and inode to item, for files with several names */
    int64_t stored;              /* in contents */
    off_t prepared;              /* how far the journal has room, whatever becomes of the disk */
    size_t copiers;              /* threads that are making a long copy */
    struct trail trail;
    char *failure; /* why nothing more is recorded */
    bool finished;
    bool undoing;
};

/* A name that a change is about. */
struct spot {
    const char *path;
    const struct stat *status; /* NULL if nothing is there */
    int folder;                /* that holds it; -1 until it is needed */
    struct reach reach;
};

#define AUTO_SPOT CLEANUP(spot_end)

static inline void spot_end(struct spot *spot)
{
    reach_end(&spot->reach);
}

struct spot spot_of(const struct resolved_path *resolved);
int spot_folder(struct spot *spot);
/* The path of a descriptor may be a name that its file has lost since. */
bool spot_is_named(const struct spot *spot);

/* Whether changes at the path are recorded. */
bool saver_covers(struct saver *saver, const char *path);
/* Readies the journal for the intent's notes. False if nothing is recorded any more. */
bool saver_begin(struct saver *saver, struct intent *intent);
void saver_flush(struct saver *saver);
/* Claims all that lies in the folder which the intent has moved into the scope. */
void saver_note_arrival(struct saver *saver, struct intent *intent);
/* Takes `reason`. */
void saver_give_up(struct saver *saver, char *reason);
struct item *saver_item_with_inode(struct saver *saver, const struct stat *status);

/* The slot that the intent is about to change; NULL if it has no folder, as in a removed one. */
struct slot *saver_claim(struct saver *saver, struct intent *intent, struct spot *spot);
/* What is in the slot now, with O_PATH. `needs` is as for reach_parent(). */
int saver_pin(const struct saver *saver, const struct slot *slot, mode_t needs);
/* Marks the slot, which may be NULL, if the intent's maker may not read what is at the spot. */
void saver_judge_reading(struct saver *saver, const struct intent *intent, const struct slot *slot,
                         const struct spot *spot);
/*
 * Before the file at a claimed slot is destroyed. If the run made it and another program has
 * written it since, it counts from now on as having been there before the run, and so gets saved.
 */
void saver_adopt(struct saver *saver, struct slot *slot, struct spot *spot);
/* Gives a claimed slot, which may be NULL, to the actor at work. */
void saver_touch(struct saver *saver, const struct slot *slot);
void saver_settle_claims(struct saver *saver, const struct claims *claims, long result);

/*
 * Saves the content of the file `name` in `folder`, unless that has been done. If it is `doomed`,
 * the name is about to be removed. Returns as saver_change() does.
 */
int saver_save_content(struct saver *saver, struct intent *intent, struct item *item, int folder,
                       const char *name, bool doomed, bool is_private);
/* The same for what is in a slot, which may be NULL. */
int saver_save(struct saver *saver, struct intent *intent, const struct slot *slot,
               struct spot *spot, bool doomed);
/* Before a file that the store may hold by link is written or linked. Returns likewise. */
int saver_detach(struct saver *saver, struct intent *intent, struct item *item);
/* The same for a file, which may be NULL, that an earlier part of the journal may hold. */
int saver_detach_earlier(struct saver *saver, const struct stat *status);
/*
 * For a change that is going ahead though the journal has not got it: DETOUR_UNSAVED if it destroys
 * what is at the resolved path, and that is neither saved nor the run's own.
 */
int saver_check_unrecorded(struct saver *saver, struct intent *intent,
                           const struct resolved_path *resolved);
/* Takes back the link that was made for a removal which then failed. */
void saver_release(struct saver *saver, struct item *item);
