/* The kernel's protection from what a stranger has left in a sticky folder such as /tmp. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* A link at a path's end. */
bool sticky_forbids_following(int folder, const struct stat *link);
/*
 * An open with O_CREAT of a link, FIFO, socket or device that is there already. The supervisor may
 * open those by descriptor or not at all, so the kernel would not see their folder.
 */
bool sticky_forbids_creating(int folder, const struct stat *found);
