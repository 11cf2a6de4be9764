/*
 * The steps of a run or of a session, as its logs tell them. A run that was made without --steps is
 * one step. Texts are a supervised program's, and not yet safe for a terminal or a page.
 */
#pragma once

#include <stdint.h>

#include "audit/record.h"
#include "audit/store.h"

enum {
    /* How many of each a step names. Its counts go on. */
    STEP_HOST_LIMIT = 100,
    STEP_DENIAL_LIMIT = 100,
    STEP_OVERLAP_LIMIT = 20,
    STEP_TIME_SIZE = sizeof "2026-01-01T00:00:00.000000Z",
};

enum step_kind {
    STEP_COMMAND,
    STEP_OWN,          /* what the agent changed by itself */
    STEP_HOUSEKEEPING, /* a program that is no command of the agent's, but had an effect */
};

enum step_progress {
    STEP_FINISHED,
    STEP_RUNNING,
    STEP_CRASHED, /* its run has no end record, and nobody is writing one */
    STEP_MISSING, /* its run's log is gone */
};

struct step_denial {
    char *kind, *subject, *rule;
    size_t count;
    bool enforced; /* false under observe */
};

struct listed_step {
    size_t number;     /* from 1 */
    struct run_id run; /* empty if the log does not say */
    uint32_t in_run;   /* its `step` in that run's log and journal; 0 if it is the whole run */
    bool is_saved;     /* its run saved changes for undo */
    enum step_kind kind;
    enum step_progress state;
    char *command;              /* as the agent wrote it; for STEP_OWN, "(NAME itself)" */
    struct stated exit, signal; /* after a signal, `exit` is 128 more than that */
    char started[STEP_TIME_SIZE], ended[STEP_TIME_SIZE]; /* as in the log, or "" */

    struct buffer hosts; /* that it reached, as a string list of HOST:PORT */
    size_t host_count;
    bool has_more_hosts;
    struct step_denial *denials; /* the distinct ones */
    size_t denial_count;
    size_t denied, would_stop; /* as in audit/totals.h */
    size_t held;               /* changes to guarded files */

    size_t *overlaps; /* the numbers of steps that were at work at the same time, in order */
    size_t overlap_count;
    bool has_more_overlaps;
    int64_t first,
        last; /* moments at which it was at work, for comparing with others of the list */
};

struct step_list {
    struct listed_step *steps; /* step N is at N - 1 */
    size_t count;
    struct listed_step rest; /* the hosts and denials of the agent itself, which are in no step */
    bool is_session;
    bool is_live;
    size_t damaged_lines;
    char *name;             /* the RUN that it is of; never "last" */
    char *workspace, *home; /* of the first run, or NULL */
};

#define AUTO_STEP_LIST CLEANUP(step_list_free)

/*
 * What "last" means where steps are concerned: the session or else the id of the current project's
 * latest run; without `only_here`, of any other if it has none. The caller frees it.
 */
int step_list_latest(bool only_here, char **run, struct error *error);
/* `run` is as for store_find(), or session:NAME. `*out` starts zeroed. */
int step_list_read(const char *run, struct step_list *out, struct error *error);
void step_list_free(struct step_list *list);
/* The step whose number a user typed; NULL, and why, if there is none. */
const struct listed_step *step_list_choose(const struct step_list *list, const char *number,
                                           struct error *error);
/*
 * For --step: the RUN whose log has the step's records, which the caller frees, and their `step`
 * there. The log is read for this, so it cannot be a pipe.
 */
int step_locate(const char *run, const char *number, char **holder, uint32_t *in_run,
                struct error *error);

const char *step_kind_name(enum step_kind kind);
const char *step_state_name(enum step_progress state);
