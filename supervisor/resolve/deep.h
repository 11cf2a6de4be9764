/*
 * Folders that lie deeper than PATH_MAX, where the kernel neither takes a path nor gives one. To
 * name one by climbing takes several calls for each level, so what a climb finds is kept. That is
 * only ever a guess, which is believed once it has been seen to lead to the very folder.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/* Notes the folder's path. `parent` is the folder above it, or NULL if that is not at hand. */
void deep_remember(const struct stat *folder, const struct stat *parent, const char *path);
/* Adds the path of the folder `fd` to the empty `path`, if it is known and still leads there. */
bool deep_recall(int fd, const struct stat *folder, struct buffer *path);
