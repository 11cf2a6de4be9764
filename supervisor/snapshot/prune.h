/* Drops the copies of files that ended with the content that they began with. */
#pragma once

#include "undo/store/changes.h"

/*
 * In place of changes_seal(), for a run or a part that has just ended and whose changes have been
 * listed. Takes what it frees off `*stored`.
 */
int prune_and_seal(struct changes *changes, int64_t *stored);
