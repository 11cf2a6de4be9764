/*
 * The answers that last for a session: a file in its folder, to which each run appends. An answer
 * is for one project and one user, and runs that have another pass over it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct answer_file;

/* NULL, with errno set, if it cannot be opened. It is never closed. */
struct answer_file *answer_file_open(const char *path, const char *project, uid_t user);
void answer_file_add(const struct answer_file *file, const char *key, bool allowed);
/* Visits those that have been added since the last call, oldest first. Calls must not overlap. */
void answer_file_read(struct answer_file *file,
                      void (*visit)(const char *key, bool allowed, void *context), void *context);
