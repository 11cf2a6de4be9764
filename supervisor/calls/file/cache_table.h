/* Tells the preload library where the run's package caches are. */
#pragma once

#include <stddef.h>

#include "supervisor/resolve/space.h"

/* Fills in the table in `fd`, which holds a copy of the library's bytes. */
int cache_table_write(const struct file_space *files, int fd, const char *library, size_t length);
