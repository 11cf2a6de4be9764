/* The helper's copy of the run's bound secrets, and what their hosts have issued in this run. */
#pragma once

#include "base/map.h"
#include "helpers/http/protocol.h"
#include "helpers/http/secrets/scrub.h"

struct lent_secret {
    char *value, *placeholder;
    size_t length, known;
    bool is_login;            /* the value is USER:PASSWORD in base64 */
    struct buffer parameters; /* in which it may stand at some host: a string list */
    struct secret_forms forms;
};

/* Zeroed, it is empty. A secret has the supervisor's number, and never moves. */
struct secret_table {
    struct lent_secret **items;
    size_t count;
    struct map issued[2]; /* see issued.h; the newer first */
};

/* What ORDER_ALLOW says of a request to a bound host. */
struct terms {
    struct term *items;
    size_t count;
};

/* Takes ORDER_SECRET. */
void table_add(struct secret_table *table, size_t known, struct span texts);
void table_free(struct secret_table *table);

struct terms terms_read(struct span bytes);
/* The term that lets this placeholder be replaced in that PLACE_, or NULL. */
const struct term *terms_find(const struct terms *terms, const struct secret_table *table,
                              struct span placeholder, unsigned place);
/* The same for PLACE_NAMED, if the term is for this parameter. */
const struct term *terms_find_named(const struct terms *terms, const struct secret_table *table,
                                    struct span placeholder, struct span parameter);
