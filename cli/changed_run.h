/* The "[RUN] [PATH...]" of diff, undo and apply. */
#pragma once

#include "audit/store.h"
#include "cli/command.h"
#include "cli/pause_runs.h"
#include "supervisor/guarded/held.h"
#include "undo/store/changes.h"

enum {
    LARGEST_LISTING = 1 << 30
};

struct changed_run {
    struct run_id id; /* in a session, that of the step, or of the first */
    char *session;    /* or NULL */
    size_t step;      /* of --step or --to; or 0 */
    char *operand;    /* the RUN that names it */
    char *title;      /* "run ID", "session:NAME", or "step N of" one of those */
    bool live;
    struct paused_runs paused;
    char *workspace, *command; /* as far as they are known; not yet safe for a terminal */
    char **paths;              /* absolute; ends with NULL */
    struct changes changes;
    char *folder;
    struct held_list held;
};

#define AUTO_CHANGED_RUN CLEANUP(changed_run_close)
#define CHANGED_RUN_EMPTY ((struct changed_run){.changes = CHANGES_EMPTY})

/*
 * Says on standard error what the list cannot be trusted for. With `for_undo`, a live run is paused
 * until the list is closed, or else refused.
 */
int changed_run_open(const struct invocation *invocation, bool for_undo, struct changed_run *out,
                     struct error *error);
/* Only what it holds, which does not depend on what was saved for undo. */
int changed_run_open_held(const struct invocation *invocation, struct changed_run *out,
                          struct error *error);
void changed_run_close(struct changed_run *run);
/* Says on standard error which run it is: where it ran, and what. */
void changed_run_introduce(const struct changed_run *run);
/* Opens the JSON object, with the members that are about the run as a whole. */
void changed_run_begin_json(struct buffer *out, const struct changed_run *run);

/* Whether the path is among those that were named, if any were. */
bool changed_run_asks_for(const struct changed_run *run, const char *path);
/* Adds the line "held     ./.envrc  by sh; ...". */
void changed_run_show_held(struct buffer *out, const struct changed_run *run,
                           const struct held *held);
/* Asks on standard error. If the answer is not yes, says that nothing was changed. */
bool changed_run_confirm(const char *question, const char *verb);
