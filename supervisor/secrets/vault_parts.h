/* What the parts of the vault share. Once the run has begun, these need its lock. */
#pragma once

#include <pthread.h>

#include "rules/masks.h"
#include "rules/request.h"
#include "supervisor/secrets/credentials.h"
#include "supervisor/secrets/vault.h"

struct vault_entry {
    struct bound_secret secret; /* owns its texts and hosts */
    char *setting;              /* what tells it from the others of its file, or NULL */
    char *hosts_named;          /* by that file, or NULL */
    struct vault_entry *successor;

    /* These are set only before the run begins, and may be NULL. */
    char *written, *shown; /* the value and the placeholder, as its file or variable spells them */
    char *assigned;        /* what the run has in its variable */
    char *user;            /* that a credential helper gave with it */
};

/* A file that secrets were taken from. */
struct vault_file {
    const struct binding *binding; /* with BINDING_ENV, only that variable is bound */
    char *path;                    /* real */
    const char *format;
};

/* A host that git's credential helper is to be asked about. */
struct vault_question {
    const struct vault_file *file;
    struct bound_host host;
};

struct vault {
    const struct ruleset *ruleset;
    planting_test *was_planted;
    struct vault_file files[MOST_BINDINGS];
    size_t file_count;
    struct vault_question questions[MOST_BOUND_HOSTS];
    size_t question_count;
    bool git_stores; /* a helper of the user's would try to write what it is given */
    struct vault_remark *remarks;
    size_t remark_count;

    pthread_mutex_t lock;
    struct vault_entry *entries[MOST_SECRETS];
    size_t count;
    /* These three are string lists. */
    struct buffer holders;      /* the real paths of files that have a value in them */
    struct buffer sole_holders; /* those of them that spell one as its source does not */
    struct buffer spellings;    /* of the values, in any of them */
    void (*grown)(void *context);
    void *context;
};

/* Why the value cannot be bound, as the end of a sentence about it; or NULL. */
const char *vault_objection(const char *value);
/* Copies `model`, and gives it a placeholder. NULL if the table is full. */
struct vault_entry *vault_add(struct vault *vault, const struct bound_secret *model,
                              const char *setting);
/* An entry that has this value, or NULL. */
const struct vault_entry *vault_find(const struct vault *vault, const char *value);
__attribute__((format(printf, 4, 5))) void vault_remark(struct vault *vault,
                                                        const struct binding *binding,
                                                        bool is_fatal, const char *format, ...);
/* From "~" or the workspace, if it can be. The caller frees it. */
char *vault_name_file(const struct ruleset *ruleset, const char *path);

/* These take the lock themselves. */

/* Takes in the values that others have put in the place of bound ones in the file. */
void vault_follow(struct vault *vault, const char *path, const struct credentials *found);
void vault_announce(struct vault *vault);
