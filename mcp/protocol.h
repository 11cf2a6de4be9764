/* The Model Context Protocol: its revisions, and each message from the client to its method. */
#pragma once

#include "audit/scan.h"

/* For channel_receive(). */
void protocol_take_line(struct span line, bool whole);
