/* A question from a run's control socket, as `attach` and the MCP server get it. */
#pragma once

#include "supervisor/prompt/control_protocol.h"

/* NULL if the line is not a question. */
struct question *control_parse_question(struct span line);
