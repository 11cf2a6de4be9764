/*
 * What guarded paths held before a run removed or replaced it. To write that back is no change: git
 * removes a file before it writes the other branch's, and a stash is popped by a later run.
 */
#pragma once

#include "supervisor/guarded/guarded.h"
#include "supervisor/guarded/version.h"

struct known *known_create(void);

/* Before what is at the path goes. */
void known_note(struct known *known, const char *path, const struct guarded *guarded);
/* A .git folder has moved, so a .git file that leads to it there is no change. */
void known_note_git_move(struct known *known, const struct relocation *move);
/* Whether the path has held this, in this run or an earlier one. */
bool known_had(const char *path, const struct version *version, bool as_program);
/* That a run knew all of this content when it put it at the path, so that it holds no secret. */
void known_note_written(const char *path, const struct version *version);
bool known_was_written(const char *path, const struct version *version);
/* A copy of what the path held when this run last noted it, if it has. */
void known_last(struct known *known, const char *path, struct version *out);

/* The folder in the state folder for what runs remember of guarded files. The caller frees it. */
char *known_folder(void);
