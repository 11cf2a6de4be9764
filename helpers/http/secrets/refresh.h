/* The request and the response by which an OAuth token is refreshed (RFC 6749, section 6). */
#pragma once

#include "helpers/http/message.h"
#include "helpers/http/secrets/table.h"

enum {
    LONGEST_REFRESH = 64 << 10 /* of either body */
};

/*
 * Puts the real value in the whole body's refresh_token, and sets `used` to its term. A body with
 * no such field is left alone. Returns NULL, or why the request is refused.
 */
const char *refresh_put_in(const struct secret_table *table, const struct terms *terms,
                           struct http_message *request, const struct term **used);
/* Adds the texts of REPORT_TOKENS. Returns NULL, or why they cannot be had. */
const char *refresh_read_tokens(struct span body, struct buffer *texts, uint32_t *lifetime);
