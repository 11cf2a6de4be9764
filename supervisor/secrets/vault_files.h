/* Files that hold bound secrets: what a run is shown of one, and what it may make of it. */
#pragma once

#include "supervisor/secrets/credentials.h"
#include "supervisor/secrets/vault.h"

/* Every path here is real. */

/*
 * Whether secrets were taken from the file, or from one beneath the folder; or else an undo could
 * not find the file's values again, as it spells them.
 */
bool vault_relies_on(const struct vault *vault, const char *path);
/* Whether a bound value has been seen in the file. */
bool vault_is_in(const struct vault *vault, const char *path);
/* Adds to these string lists the values, which no store may get, and the files that have them. */
void vault_list_values(const struct vault *vault, struct buffer *values, struct buffer *sources);
/* The same with the file among the sources, if a bound value has been seen in it. */
void vault_list_held(const struct vault *vault, const char *path, struct buffer *values,
                     struct buffer *sources);

struct bound_copy {
    struct buffer shown; /* with placeholders, and any other secret masked */
    struct buffer bare;  /* the same with the real values where the placeholders are */
    bool masks_more;     /* it has such other secrets */
    bool has_strays;     /* a value lay outside any credential, and could not be put back there */
};

#define AUTO_BOUND_COPY CLEANUP(bound_copy_free)

void bound_copy_free(struct bound_copy *copy);

/* False if the file, which has these secrets, has no bound value. */
bool vault_copy(struct vault *vault, const char *path, const struct secret_file *file,
                const struct secrets *secrets, struct bound_copy *out);

/* In these the run has made `edited` of the file. They return NULL, or why that must not land. */

/* As secrets_restore(), for a file that vault_copy() gave a copy of. */
char *vault_restore(struct vault *vault, const struct secret_file *file,
                    const struct bound_copy *copy, struct buffer *edited, bool was_removed);
/* Comes last. A later run binds what the file then has, so no credential or host may be new. */
char *vault_check_edit(const struct vault *vault, const char *path, const struct buffer *old,
                       const struct buffer *edited);

/* Calls `visit` for each credential that is in `edited` and was not in `old`, for those hosts. */
void vault_each_new_credential(const char *format, const struct buffer *old,
                               const struct buffer *edited, const char *path,
                               void (*visit)(const char *path, const struct credential *));

/* Whether the file has tokens that are renewed. An undo must never bring an old one back. */
bool vault_renews(const struct vault *vault, const char *path);
/* Writes such a file in one step, with the tokens that it has by now in the place of these. */
int vault_put(struct vault *vault, const char *path, const struct buffer *edited);
