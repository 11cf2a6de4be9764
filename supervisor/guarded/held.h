/*
 * Changes that nobody approved, kept in the run's folder for `sysgate apply`. Each is a folder
 * held/N with "path", which holds the path; "new" and, if the path had anything, "old", which are
 * the files or links themselves; and "about", a JSON object with "format", "rule", "reason", "exe".
 */
#pragma once

#include "base/error.h"
#include "supervisor/guarded/version.h"

#define HELD_FOLDER "held"

enum {
    HELD_FORMAT = 1
};

struct held {
    char *path;
    char *rule, *reason, *exe;
    unsigned number;
    char *mask; /* the format of the mask on the path, or empty */
};

struct held_list {
    struct held *items; /* in the order in which they were held */
    size_t count;
};

#define AUTO_HELD_LIST CLEANUP(held_list_free)

void held_free(struct held *held);
void held_list_free(struct held_list *list);

/* It appears whole or not at all. */
int held_write(const char *run_folder, const struct held *held, const struct version *old,
               const struct version *new);
int held_read_list(const char *run_folder, struct held_list *out, struct error *error);
int held_read(const char *run_folder, const struct held *held, struct version *old,
              struct version *new);
int held_remove(const char *run_folder, const struct held *held);
/* Moves it to applied/N, where the old content stays for as long as the run is kept. */
int held_mark_applied(const char *run_folder, const struct held *held);

/* Adds "path", "rule", "reason" and "exe" to an object. */
void held_add_members(struct buffer *out, const struct held *held);
