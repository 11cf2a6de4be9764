/*
 * Searches a request's body, as it passes, for a placeholder that is for another host, and for a
 * credential that is not the run's own. It changes nothing.
 */
#pragma once

#include "helpers/http/message.h"
#include "helpers/http/secrets/table.h"

/* `bytes` are the terms of its verdict, which may be none. NULL if nothing is sought. */
struct upload *upload_create(const struct secret_table *table, struct span bytes,
                             const struct http_message *request);
void upload_free(struct upload *upload);
/*
 * Must see the body's bytes before they are written. Returns NULL, or why the request is refused.
 * `misdirected` is as in a report.
 */
const char *upload_search(struct upload *upload, const struct http_message *request,
                          uint32_t *misdirected);
/* A short body is awaited, so that the server hears nothing of a request that is refused. */
bool upload_is_awaited(const struct http_message *request);
