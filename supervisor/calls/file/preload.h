/*
 * The preload library is part of sysgate's own program, and is served from sealed memory. So it
 * needs no installing and no rule, and nothing in a run can change it.
 */
#pragma once

#include "supervisor/gate/gate.h"

/* A new read-only descriptor of the library, or a negative errno. */
int preload_open(const struct gate *gate);
/* Does the work of the first open ahead of it. Both need the caches to be known. */
void preload_prepare(const struct gate *gate);
/* Before either: each process that has the library is to say with which status it exits. */
void preload_ask_for_exits(void);
