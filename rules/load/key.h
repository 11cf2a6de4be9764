/* The key of a rule, which is a kind and then any marks: "read.file.quiet". */
#pragma once

#include "rules/load/loader.h"

/* Used up while loading, so no statement carries them. */
enum {
    MARK_VOLATILE = 1 << 13,
    MARK_OPTIONAL = 1 << 15,
};

/* An allow that also makes an exception to each built-in [ask under ...]; see under.c. */
enum {
    MARK_UNASKED = 1 << 19
};

/* Returns the index of `typed` among `words`, or explains what `noun`s there are. */
int key_choose(const char *noun, const char *typed, const char *const *words, size_t count,
               struct error *error);
/* `variable` gets the NAME of ".cache.NAME" or the FORMAT of ".masked.FORMAT", for the caller to
 * free. */
int key_parse(struct loader *loader, struct statement *statement, const char *key, char **variable);
/* Whether the rule's marks may stand where it does. */
int key_check_place(const struct statement *rule, bool is_under, struct error *error);
