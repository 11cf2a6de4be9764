/* Private keys, which are known by their content, and those that runs have made. */
#pragma once

#include "supervisor/masked/masks.h"

/* By its size alone, whether a file could be one. */
bool keys_could_be(const struct stat *status);
/* Whether keys are often given a name like this. */
bool keys_suggested_by(const char *name);
/* Whether the first bytes of the file, which is open for reading, call for a closer look. */
bool keys_suspected_in(int fd, const struct stat *status);
/* Of the file at the real path, for which `pin` is any descriptor. */
struct sight keys_examine(struct masks *masks, const char *path, int pin);

/* The run has made or emptied the file that `fd` is for, so any key in it will be its own. */
void keys_note_made(struct masks *masks, const char *path, int fd);
/* A file with this mode has been renamed to the real path. */
void keys_note_moved(struct masks *masks, const char *path, mode_t mode);
/* When the run is over: notes the keys that it made, for the runs after it. */
void keys_finish(struct masks *masks);
