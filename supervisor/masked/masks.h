/*
 * What a run may see of a file that a mask or a rule on keys covers. Content is no secret if git
 * holds it where the run can read, or if a run wrote all of it. Any thread may ask.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "supervisor/gate/gate.h"
#include "supervisor/guarded/version.h"
#include "supervisor/secrets/credentials.h"

enum {
    MOST_MASKS_LISTED = 50,
    MOST_BEING_COPIED = 16,
};

/* A run's memory of these files. */
struct masks {
    const struct policy *policy;
    struct vault *vault; /* or NULL */
    pthread_mutex_t lock;
    char *withheld;    /* as for JOB_SECRETS; NULL until it is needed */
    struct map sights; /* by the fingerprint of path and content */
    size_t sight_bytes;

    /* copies.c */
    struct map shown_paths, blob_names;
    struct shown_file {
        const char *path, *rule;
        bool hides_all;
    } shown[MOST_MASKS_LISTED];
    size_t shown_count;
    struct buffer told_apart; /* a string list of the notices that only their process got */

    /* The latest copies that were given to a program which copies files. */
    struct copied {
        struct stat copy, real;
    } copied[MOST_BEING_COPIED];
    size_t copied_count;

    /* keys.c */
    struct map made_files, possible_keys;
};

struct masks *masks_create(const struct policy *policy, struct vault *vault);
/* For one that has only been asked to examine. A run keeps its own to the end. */
void masks_destroy(struct masks *masks);

struct sight {
    enum {
        SIGHT_WHOLE,  /* nothing in it is kept from the run */
        SIGHT_MASKED, /* the run gets `copy` */
        SIGHT_NONE,   /* it stays denied, for `cause` */
    } extent;
    struct buffer copy;
    char *cause;
    bool is_all_bound; /* each secret in the copy has a placeholder that works */
};

#define AUTO_SIGHT CLEANUP(sight_free)

void sight_free(struct sight *sight);

/* Of `content`, which is or was at the real path. `format` is of rules/masks.h, or FORMAT_KEY. */
struct sight masks_examine(struct masks *masks, const char *path, const char *format,
                           const struct version *content);
/* Reads what the descriptor, even an O_PATH one, is for into `content`, and examines that. */
struct sight masks_examine_file(struct masks *masks, const char *path, const char *format, int fd,
                                struct version *content);

/*
 * `version` is what the run would have at the path, in the place of `old`. Puts the secrets of
 * that back into it. Returns NULL, or why it must not land, which the caller frees.
 */
char *masks_restore(struct masks *masks, const char *path, const struct version *old,
                    bool was_removed, struct version *version);
/* Whether a run has put the credential in the file, or has chosen its hosts. */
bool masks_was_planted(const char *path, const struct credential *credential);
/* Notes that a run knows all of this content. */
void masks_note_written(const char *path, const struct version *content);
