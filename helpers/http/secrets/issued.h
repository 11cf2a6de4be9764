/*
 * The cookies and tokens that bound hosts have issued in this run. They are nobody else's, so they
 * may go back to the hosts of the same secret.
 */
#pragma once

#include "helpers/http/message.h"
#include "helpers/http/secrets/table.h"

struct issuer {
    struct secret_table *table;
    size_t secret;      /* one that is bound to the host */
    const char *target; /* of the request; what a host only repeats from it is not issued */
};

/* Its cookies, the credentials among its headers, and those in the URL that it redirects to. */
void issued_note_head(const struct issuer *issuer, const struct head *response);
/* The tokens at the top of a JSON body; with `deep`, at any depth. */
void issued_note_json(const struct issuer *issuer, struct span json, bool deep);
/* The number of the secret whose host issued it, or NULL. */
const size_t *issued_find(const struct secret_table *table, struct span token);
