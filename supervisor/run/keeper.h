/*
 * The keeper: a second process, which is the command's parent and adopts its orphans. When the
 * command ends or the supervisor dies, the keeper kills the whole tree; when the keeper dies, the
 * tree falls to the supervisor, which does the same. So no one death leaves anything running.
 * It also holds the run to its limits; see limits/meter.h.
 */
#pragma once

#include "supervisor/run/command.h"

/* Runs in a fresh child of the supervisor, with all signals blocked. */
_Noreturn void keeper_run(const struct launch *launch);
