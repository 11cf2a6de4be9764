/* The changes that this run holds, by path. Any thread may call these, as any user. */
#pragma once

#include "supervisor/guarded/assess.h"
#include "supervisor/guarded/held.h"

enum {
    MOST_HELD = 1000,
    MOST_HELD_BYTES = 256 << 20,
};

/* Without a folder nothing can be held. */
struct holding *holding_create(const char *run_folder);
bool holding_is_empty(const struct holding *holding);

/* Takes the place of what was held for the path. `old` is what stays there. */
int holding_put(struct holding *holding, const struct policy *policy,
                const struct proposal *proposal, const struct version *old);
/* The held version, unless there is none or the file has changed since, as by being applied. */
bool holding_get(struct holding *holding, const char *path, struct version *out);
/* These two return whether anything was held for the path. */
bool holding_drop(struct holding *holding, const char *path);
bool holding_set_mode(struct holding *holding, const char *path, mode_t mode);
/* Adds the new path of each change that has moved, with its NUL. */
void holding_follow(struct holding *holding, const struct relocation *move,
                    struct buffer *moved_paths);

/* When the run is over: drops what was held for projects that are gone, and lists the rest. */
void holding_finish(struct holding *holding, struct held_list *out);
