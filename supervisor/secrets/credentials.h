/* The credentials in a file, as the reader finds them, and the ways in which files spell one. */
#pragma once

#include "supervisor/secrets/secrets.h"

struct credential {
    struct credential_place place; /* checked to lie within the file, after the one before */
    const char *setting;           /* tells it from the others of its file */
    const char *hosts;             /* with spaces between; "" if the file does not say */
    char *written;                 /* its bytes; or the name of the variable that has them */
    char *value;                   /* what they spell; NULL if that is nothing that can be bound */
};

struct credentials {
    struct credential *items;
    size_t count;
    char *problem; /* why the file cannot be parsed, and then there are none; or NULL */
    struct buffer reply;
};

#define AUTO_CREDENTIALS CLEANUP(credentials_free)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FOR_EACH_CREDENTIAL(name, list)                 \
    for (const struct credential *name = (list)->items; \
         (list)->count && name < (list)->items + (list)->count; name++)
// NOLINTEND(bugprone-macro-parentheses)

/* `settings` is another file of that format, which may name the hosts; or NULL. */
struct credentials credentials_find(const char *format, const struct buffer *text,
                                    const struct buffer *settings);
/* Takes those in `reply` from `at` on. False if any is unsound. */
bool credentials_take(struct credentials *credentials, size_t at, const struct buffer *text);
void credentials_free(struct credentials *credentials);
/* Adds `text`, with each credential's bytes replaced by its text in `others`, unless that is NULL.
 */
void credentials_replace(const struct credentials *credentials, const struct buffer *text,
                         char *const *others, struct buffer *out);

/* The caller frees what these return. */

/* The value that the bytes spell, or NULL. */
char *spelling_read(enum secret_spelling spelling, const char *written);
/* The same bytes with another value, which has the length of theirs. So has the result. */
char *spelling_write(enum secret_spelling spelling, const char *written, const char *value);
