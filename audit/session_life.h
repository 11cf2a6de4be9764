/*
 * When a session begins and ends. One that sysgate made for an agent ends with that process. One
 * that the user named ends on request, and begins again with its next run.
 */
#pragma once

#include "audit/session.h"

/* In the session's folder. */
#define SESSION_LIVE_NAME "live" /* has a folder for each run that goes on */
#define SESSION_ANSWERS_NAME "answers"
#define SESSION_TEMP_LIST_NAME "temp-files"

/* In a run's folder, once its command has returned and left processes behind: the exit status. */
#define SESSION_RETURNED_NAME "returned"

enum session_state {
    SESSION_ACTIVE, /* its agent lives, or a run of it goes on */
    SESSION_IDLE,   /* it has no agent, and more runs may come */
    SESSION_ENDED,
};

const char *session_state_name(enum session_state state);
enum session_state session_state(const char *name);
/* Adds the ids of the runs that go on to a string list. */
void session_live_runs(const char *name, struct buffer *ids);

/* The name of the session of a process, as process_tag() gives that. The caller frees it. */
char *session_name_for(const char *kind, const char *process);
/* Makes it that process's session, unless it is already. */
int session_tie(const char *name, const char *process, struct error *error);
/* Whether it was tied to a process, and that has ended. */
bool session_has_lost_agent(const char *name);

/*
 * Makes the folder for the temp files that its runs keep from all others. Returns a descriptor, and
 * the folder stays while that is open. The caller frees `*path`.
 */
int session_hold_scratch(const char *name, char **path);

/* Before a run is added: if it has ended or was long idle, forgets what its runs shared. */
void session_renew(const char *name);
/* Forgets what its runs shared, and marks it as ended. The runs are the caller's to end. */
int session_mark_ended(const char *name, struct error *error);
