/*
 * The short way to a file, for the commonest call. Where a path holds no link and no "..", its text
 * is its real path, and openat2 can be told to fail if that is not so. What is opened is then what
 * was judged, with no walk. The names lock keeps a FIFO from taking a file's place meanwhile.
 */
#pragma once

#include "supervisor/resolve/walk.h"

/*
 * Fills an empty place as the text spells it, as a regular file or a folder, for resolved_open()
 * with these flags. That gives -ENOENT if nothing is there, and another error if the guess was
 * wrong. False if it takes a walk to tell.
 */
bool direct_guess(const struct file_space *files, struct thread *thread, const struct route *route,
                  int flags, struct resolved_path *resolved);
/* Whether what that opened is of the type guessed, and is no part of a procfs. */
bool direct_confirm(struct resolved_path *resolved, int fd);
