/*
 * Connections that are opened to judge their requests. The HTTP helper has both sockets, and the
 * supervisor keeps only whose connection it is. One thread hears the helper's reports.
 */
#pragma once

#include "supervisor/network/pump.h"

/* Starts the helper and that thread, unless they run. It needs the supervisor's descriptors. */
int opened_prepare(struct error *error);
/*
 * Gives the helper copies of the sockets; `traffic` is what has passed so far. On 0, the
 * connection's totals will be recorded when it ends.
 */
int opened_hand_over(const struct inspection *inspection, int near, int far,
                     const struct traffic *traffic);
/* At the end of a run: lets what the program wrote go out, and records what is still under way. */
void opened_stop(void);
