/* Tells the preload library where the run's package caches are. */
#pragma once

#include <stddef.h>

#include "supervisor/gate/gate.h"

/* Fills in the table in `fd`, which holds a copy of the library's bytes. */
int cache_table_write(const struct gate *gate, int fd, const char *library, size_t length);
