/*
 * The HTTP helper's process, which is started when first needed. It holds the key of the run's CA,
 * which clients have come to trust, so no other could take its place: once it has died, stalled or
 * talked nonsense, all of these fail with the cause.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "supervisor/network/http_reports.h"

/* These three start it. Any thread that has the supervisor's descriptors may call them. */
int http_helper_start(struct error *error);
/* Adds the CA's certificate, as PEM. */
int http_helper_authority(struct buffer *pem, struct error *error);
/* For a thread that is to have a table of its own; or -1. It stays open until the run ends. */
int http_helper_socket(void);

/* Either part may be empty. There are at most two descriptors. */
int http_helper_order(const struct order *order, const struct span parts[2], const int *descriptors,
                      size_t count);
/* For one thread. Waits for a report, whose texts last until the next. False once it has failed. */
bool http_helper_hear(struct checked_report *out);
/* Hears no more of it. `cause` is static, such as "it died", and the first one stands. */
void http_helper_distrust(const char *cause);
/* Kills it, and returns that cause. */
const char *http_helper_stop(void);
