/* What a mask or a rule on keys makes of one file. A run and `explain` both ask here. */
#pragma once

#include "supervisor/masked/masks.h"

struct exposure {
    const struct statement
        *statement; /* that covers the file; NULL for one that git includes, or that was removed */
    const char *rule;
    const char *format;  /* NULL if nothing covers it, or that is the rule on keys */
    bool is_by_link;     /* the mask is on a name that led to the file, and not on its own */
    struct version real; /* as it was examined; only with a format */
    struct sight sight;
    const struct statement *keys; /* the rule on keys, even where a mask comes first */
};

#define AUTO_EXPOSURE CLEANUP(exposure_free)

/* For reading or writing the resolved path, which it may pin. */
struct exposure exposure_of(const struct inquiry *inquiry, enum kind kind,
                            struct resolved_path *resolved);
/* For writing a file that is not wholly exposed: whether its secrets can be put back. */
bool exposure_can_be_written(const struct inquiry *inquiry, struct resolved_path *resolved,
                             const struct exposure *exposure);
/* Whether a run would be kept from any of what is at the real path. */
bool exposure_is_limited_at(const struct gate *gate, const char *path);
/* Such a file beneath the folder, or NULL. Below its top, a key is found only by a telling name. */
char *exposure_find_limited(const struct gate *gate, const char *folder);
void exposure_free(struct exposure *exposure);
