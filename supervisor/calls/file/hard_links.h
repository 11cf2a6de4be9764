/*
 * Tells whether the run may write every name of a file that has several. A file does not know its
 * names, so they are counted: those that the run made, and those found by one search of the
 * workspace.
 */
#pragma once

#include "supervisor/calls/call.h"

enum names {
    NAMES_UNKNOWN,
    NAMES_WRITABLE, /* all of them */
    NAMES_FOREIGN,  /* not all, as far as can be told */
    NAMES_REPLACED, /* the same, and a copy has taken one of them */
};

struct hard_links *hard_links_create(void);

/* What is known of the open file, for a caller that is `under` that set. */
enum names hard_links_recall(struct hard_links *links, int fd, uint64_t under);
void hard_links_remember(struct hard_links *links, int fd, enum names names);
/* Before `from`, which is pinned, is linked to `to`. */
void hard_links_note(const struct call *call, const struct resolved_path *from,
                     const struct resolved_path *to);
/* Settles it for a pinned place of which nothing is known. The names lock must be held alone. */
void hard_links_search(const struct call *call, const struct resolved_path *resolved);
