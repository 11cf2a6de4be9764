/*
 * How much the files that the run writes have grown, for disk, file-size, and the part of memory
 * that lies in a tmpfs. For any thread of the supervisor; without those limits it does nothing.
 */
#pragma once

#include <stdbool.h>

#include "supervisor/resolve/resolved_path.h"

/*
 * Takes what came of opening the resolved path, and follows it if it is a file that is open for
 * writing. Returns the same; or if the run must not have the descriptor, closes it and says why.
 */
int growth_follow(int fd, const struct resolved_path *resolved);
/* For an open that must not wait, and met a lease: tries it while none is held for measuring. */
long growth_retry(long (*attempt)(void *context), void *context);
/* Follows a descriptor that the command inherits. */
int growth_inherit(int fd);
/* For a file that was resized with no descriptor open for writing. */
void growth_revisit(const struct resolved_path *resolved);
/* Whether the file may come to have so many bytes allocated. If not, the limit has been hit. */
bool growth_admits(const struct stat *file, int64_t allocated);

/* Starts measuring, once no more is to be forked. */
int growth_start(void);
/* Takes the last reading. */
void growth_finish(void);
