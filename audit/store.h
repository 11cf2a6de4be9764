/*
 * The runs in the state folder. Each has a folder runs/ID, in which audit.jsonl is its log or a
 * symlink to where --log put it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

#define STORE_LOG_NAME "audit.jsonl"
#define STORE_UNDOES_NAME "undoes" /* in the folder of an undo: a symlink to the run it undid */

/* Crockford's base 32, which leaves out the letters that look like digits. */
#define RUN_ID_DIGITS "0123456789abcdefghjkmnpqrstvwxyz"

enum {
    RUN_ID_LENGTH = 10
};

/* The time at which the run started, in base 32, so ids sort as their runs do. */
struct run_id {
    char text[RUN_ID_LENGTH + 1];
};

struct run_list {
    struct run_id *ids; /* oldest first */
    size_t count;
    char *folder; /* that holds the runs' folders */
};

#define AUTO_RUN_LIST CLEANUP(run_list_free)

struct run_id store_new_id(void);
bool store_is_id(const char *text);
/* The folder that holds the runs' folders; NULL, and why, if there is no state folder. */
char *store_runs_folder(struct error *error);
/* Makes the folder for a new run, and changes `*id` if that is taken. The caller frees the path. */
int store_add(struct run_id *id, char **folder, struct error *error);
/* 1 if the folder is in use, or may be about to be; 0 if not; a negative errno if there is no
 * telling. */
int store_is_held(const char *folder);
/* The path of the run's folder, which need not exist; NULL if there is no state folder. */
char *store_folder(const struct run_id *id);

int store_list(struct run_list *out, struct error *error);
void run_list_free(struct run_list *list);

/* The real path of the log of a listed run; an error if it is gone. */
int store_log_of(const struct run_list *list, const struct run_id *id, char **path,
                 struct error *error);
/* The id in the start record of the log at `path`; -EBADMSG if it has none. */
int store_id_in_log(const char *path, struct run_id *out);
/* Finds the log that RUN means: an id, a unique prefix of one, a path, or "last" or NULL. */
int store_find(const char *run, char **path, struct error *error);
