/* A database and its journal or write-ahead log are one unit. */
#pragma once

#include "undo/plan.h"

/* Once each step has been judged by itself, and before any is chosen. */
void databases_find(struct undo_plan *plan);
/* Once steps have been chosen: holds back each database that going back would damage. */
void databases_judge(struct undo_plan *plan);
