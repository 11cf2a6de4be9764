/*
 * Whole folder trees that sysgate owns, but that a run may have shaped: of any depth, with any
 * modes. Measuring and removing follow no symlink and enter no mount. Both go on past a failure,
 * and return the first as a negative errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Adds the disk space of what can be seen, counting a file with several names once. */
int folder_measure(const char *path, uint64_t *bytes);
/* Changes the mode of no file, since it may have a name elsewhere too. */
int folder_remove(const char *path);
/* True as well if it cannot be listed. */
bool folder_is_empty(const char *path);
