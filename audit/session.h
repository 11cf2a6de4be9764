/*
 * Sessions: the runs that serve one agent. Each has a folder sessions/NAME in the state folder,
 * whose file `runs` lists them in the order in which they started. That file only grows, so a run
 * keeps its place, which is its number as a step, even when earlier runs have been removed.
 */
#pragma once

#include "audit/store.h"
#include "base/buffer.h"

#define SESSION_VARIABLE "SYSGATE_SESSION"
#define SESSION_PREFIX "session:"

enum {
    SESSION_NAME_LIMIT = 100
};

/* The NAME of a RUN that is written session:NAME; NULL for any other, and for NULL. */
const char *session_named_by(const char *run);
int session_check_name(const char *name, struct error *error);
/* The session's folder, which need not exist; NULL if there is no state folder. */
char *session_folder(const char *name);

/* Adds a run to the end, and makes the session if it is new. Many may do so at once. */
int session_add_run(const char *name, const char *id, struct error *error);
/*
 * Step N is `out->ids[N - 1]`, whose folder may be gone, or whose log may not have its start
 * record yet. -ENOENT if there is no such session.
 */
int session_runs(const char *name, struct run_list *out, struct error *error);
/* Adds the names of all sessions to a string list, in no order. */
int session_list(struct buffer *names, struct error *error);
