/* One change, from when the saver is told of it until it is told how that went. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct intent {
    pid_t pid;
    const char *exe;
    /*
     * Whether its maker may see what is at a path; `status` is NULL if nothing is there yet.
     * `is_own` if so, or if the run is known to have made the file.
     */
    bool (*may_read)(const struct intent *intent, const char *path, const struct stat *status,
                     bool is_own);
    const void *context;
    bool insists;    /* it is not to be made if what it destroys cannot be saved */
    bool is_hurried; /* others wait for its maker, so a long copy is left to saver_catch_up() */
    bool discards;   /* what it destroys is not to be saved, for want of room */
    bool inherited;  /* it is told of before the command is forked, so no thread may be started */

    const struct gap_filling *withheld; /* bound secrets that may be in what it destroys, or NULL */

    uint32_t step; /* see gate/steps.h; 0 if it is in none */

    /* With DETOUR_UNSAVED: the path of one of its places, and why. */
    const char *unsaved, *unsaved_reason;

    /* The saver's own; zeroed to begin with, and again by saver_conclude(). */
    struct claims {
        const struct actor *actor; /* the ledger's; NULL if the saver has taken no notice */
        bool entered;              /* it counts as under way; see division.h */
        struct slot **slots;
        size_t count;
        bool moving;         /* a move is in the journal */
        struct item *linked; /* for its sake */
        struct long_copy {
            struct item *item; /* that must be copied before the change can be told of again */
            int from;          /* or -1, if another change is copying it */
            int64_t weight;    /* that has been added to what is stored */
        } long_copy;
        char *arrival; /* where it brings a folder from outside the scope */
        bool returns;  /* that folder was not the run's own, and an undo takes it back */

        /* For outsiders.h. The maker sets `opened`, before the conclusion. */
        const int *opened; /* the descriptor that the run gets by this change, or NULL */
        const struct resolved_path *resolved[2];
        bool moves, writes;
        struct visit *visits;
        size_t visit_count;
    } claims;
};
