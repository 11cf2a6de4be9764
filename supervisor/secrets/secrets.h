/* The secrets in a file, as the reader finds them. What stands in their place is in stand_in.h. */
#pragma once

#include "helpers/message.h"
#include "helpers/secrets/protocol.h"

struct found_secret {
    struct secret_place place; /* checked to lie within the file */
    const char *name;          /* of its setting */
    const char *host;          /* that it belongs to, with any port; "" if the file does not say */
};

struct secrets {
    struct found_secret *items;
    size_t count;
    char *problem; /* why the file cannot be parsed, and then there are none; or NULL */
    struct buffer reply;
};

#define AUTO_SECRETS CLEANUP(secrets_free)

/* A file, and how to read it. `withheld` is as for JOB_SECRETS. */
struct secret_file {
    const char *format;
    const struct buffer *text;
    const char *withheld;
};

/* Returns the problem that the reply opens with, if any, and moves `at` past that. */
char *secrets_put_job(const struct buffer *job, struct buffer *reply, size_t *at);

struct secrets secrets_find(const struct secret_file *file);
/* Takes those in `reply` from `at` on, for a file of that length. False if any is unsound. */
bool secrets_take(struct secrets *secrets, size_t at, size_t length);
void secrets_free(struct secrets *secrets);

/*
 * Puts the file's secrets back into `edited`, which a run has made of the copy `shown`. `manner` is
 * a RESTORE_. Returns NULL, or why that cannot be done, which the caller frees.
 */
char *secrets_restore(const struct secret_file *file, const struct buffer *shown,
                      struct buffer *edited, const char *manner);
