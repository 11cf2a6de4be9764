/* Holds the runs that an undo is about still, if they are going; see undo/store/pausing.h. */
#pragma once

#include "audit/store.h"

/* Zeroed, it holds nothing. */
struct paused_runs {
    int *fds; /* connections, and the lock on sessions */
    size_t count;
    bool forced;       /* a step that is under way is no obstacle */
    size_t first_step; /* that is taken back; nor is one before that */
    size_t busy_step;  /* the latest of those that is under way, or 0 */
};

/* 1 if the run is now paused, and 0 if it has ended or has no steps. `as_step` is 0 but in a
 * session. */
int pause_run(struct paused_runs *paused, const struct run_id *id, size_t as_step,
              struct error *error);
/* Keeps new runs from starting too. `runs` gets the session's. */
int pause_session(struct paused_runs *paused, const char *name, struct run_list *runs,
                  struct error *error);
/* For an undo: whatever it undid, since a rewind is taken back in the same surroundings. */
int pause_undone(struct paused_runs *paused, const struct run_id *undo, struct error *error);
/* The error for a step that is under way. */
int pause_refuse(size_t step, struct error *error);
void resume_runs(struct paused_runs *paused);
