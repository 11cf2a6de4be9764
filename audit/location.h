/* Where a new log goes: creates it, locks it and lists its run, and never destroys a file. */
#pragma once

#include "audit/store.h"

struct log_location {
    struct run_id id;
    int fd;       /* locked for as long as it is open, which tells readers that the run is live */
    char *path;   /* absolute, with no symlink in it */
    char *folder; /* the run's own; NULL if there is no state folder to list the run in */
    bool created; /* false for an empty file that was already there */
};

/* `path` is what --log named, or NULL. */
int log_location_create(const char *path, struct log_location *out, struct error *error);
/* Removes what place_create() made, and closes. */
void log_location_discard(struct log_location *location);
void log_location_close(struct log_location *location);
