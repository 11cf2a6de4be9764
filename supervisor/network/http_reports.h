/* Checks the HTTP helper's reports, since what it parsed may have taken it over. */
#pragma once

#include <stdbool.h>

#include "base/span.h"
#include "helpers/http/protocol.h"

enum {
    LONGEST_CAUSE = 256
};

struct checked_report {
    struct http_report report;
    const char *texts[REQUEST_TEXTS]; /* within the packet; most kinds have only the first */
};

/* Whether a sound helper could have sent this. Only then may `out` be used. */
bool http_report_check(struct span packet, struct checked_report *out);
