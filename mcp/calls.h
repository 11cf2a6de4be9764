/* The tool calls that are under way. */
#pragma once

#include "mcp/request.h"
#include "mcp/watch.h"

/* tools/call. Takes over the request. */
void calls_begin(struct mcp_request *request, json_t *params);
/* Whether a request with that id is waiting for its response. */
bool calls_have(const json_t *id);
void calls_cancel(const json_t *id);

void calls_watch(struct watch *watch);
/* After the jobs have been tended. */
void calls_tend(void);
