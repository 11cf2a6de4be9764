/* The tools steps, diff and undo. No argument of theirs can name another session, a run or a path.
 */
#pragma once

#include "mcp/tools.h"

int history_steps(json_t *arguments, enum elicit_way way, struct tool_task *task,
                  struct error *error);
int history_diff(json_t *arguments, enum elicit_way way, struct tool_task *task,
                 struct error *error);
int history_undo(json_t *arguments, enum elicit_way way, struct tool_task *task,
                 struct error *error);
