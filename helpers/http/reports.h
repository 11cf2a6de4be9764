/* What the helper tells the supervisor. Reports wait in line, so the helper never blocks on one. */
#pragma once

#include <stdbool.h>

#include "helpers/http/protocol.h"
#include "helpers/http/queue.h"

void report_add(const struct http_report *report, const void *bytes, size_t length);
/* Sends as many as the socket takes. False if the supervisor has gone. */
bool reports_flush(int socket);
bool reports_are_waiting(void);
