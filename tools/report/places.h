/* What a path's name says about it. The log may be another machine's, so no file is looked at. */
#pragma once

#include "tools/report/model.h"

enum zone {
    ZONE_OWN, /* the workspace, the home folder, and whatever is none of the others */
    ZONE_SYSTEM,
    ZONE_DEVICE,
    ZONE_TEMPORARY, /* temp folders and package caches */
};

struct sensitive {
    const char *const *patterns; /* globs; one that ends in "/" covers what is beneath, too */
    enum {
        FROM_ROOT,
        FROM_HOME,
        FROM_ANYWHERE
    } from;
    unsigned owners; /* the roles that use it as a matter of course */
};

struct place_match {
    const struct sensitive *place; /* NULL if there is no match */
    size_t offset;                 /* in the path, of the first name that the pattern matched */
};

enum zone place_zone(const struct report *report, const char *path);
struct place_match place_secret(const struct report *report, const char *path);
bool place_runs_later(const struct report *report, const char *path);
/* Whether a build or an install would make it again. */
bool place_is_derived(const struct report *report, const char *path);
/* Adds the path as one shell word, from "./" or "~/" where it can be. */
void place_add_short(const struct report *report, const char *path, struct buffer *out);
