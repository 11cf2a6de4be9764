/*
 * Which names in temp and cache folders the run made itself. Nothing is saved there, so what it
 * moves out of one counts as created. But an undo would then remove a file that was somebody's, so
 * any other name that is moved out is followed from then on, as if it were in the workspace.
 * Any thread may call these.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"

struct origins {
    pthread_mutex_t mutex;
    struct map made;     /* path to whether it is the run's; the innermost decides */
    struct map followed; /* paths */
    size_t made_bytes, followed_bytes;
    atomic_bool any_followed;
};

#define ORIGINS_EMPTY                               \
    ((struct origins){PTHREAD_MUTEX_INITIALIZER,    \
                      {.value_size = sizeof(bool)}, \
                      .followed.value_size = sizeof(bool)})

void origins_free(struct origins *origins);

/* The run is putting something at `path`: what is at `from` in such a folder, or else its own. */
void origins_note(struct origins *origins, const char *from, const char *path);
/* The run is trying to move what is at `path` to where changes are saved. */
void origins_note_leaving(struct origins *origins, const char *path);
bool origins_follow(struct origins *origins, const char *path);
