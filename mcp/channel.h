/* Lines from the client on standard input, and messages to it on standard output. */
#pragma once

#include "audit/scan.h"
#include "mcp/value.h"
#include "mcp/watch.h"

enum {
    MESSAGE_LIMIT = 4 << 20
};

/* Takes over the message. It waits in memory for as long as the client does not read. */
void channel_send(json_t *message);
/* Whether the client has so much to read already that more can wait. */
bool channel_is_congested(void);
/* Whether the client can read no more. */
bool channel_is_broken(void);
/* Whether nothing is left to send, or nobody to send it to. */
bool channel_is_flushed(void);

void channel_watch(struct watch *watch);
/* A line over the limit is not `whole`, and only its start is given. False if the client has gone.
 */
bool channel_receive(void (*take)(struct span line, bool whole));
void channel_flush(void);
/* Takes no more input. */
void channel_close(void);
