/* A run's undo store, from its launch to --revert-on-failure. */
#pragma once

#include "supervisor/run/command.h"
#include "supervisor/run/run.h"

/* Before the command starts, and while the descriptors that it inherits are still open. */
void undo_store_begin(const struct run *run, const struct inheritance *inheritance);
/* Once threads may start, and the run is listed in its session. */
void undo_store_serve(void);
/* When the command of a session's run has ended, though what it started goes on. */
void undo_store_note_return(const struct run *run);
/* For a run that never started. */
void undo_store_abandon(void);
/* Once no call is being served: takes down how the run left its files. */
void undo_store_seal(const struct run *run);
/* After that: adds the JSON members that name what was not saved, in about so many bytes. */
void undo_store_add_unsaved(struct buffer *out, const struct run *run, size_t room);
/* Whether undo_store_end() is going to revert the run. */
bool undo_store_reverts(const struct run *run, bool failed);
/* Last of all: names what was not saved, and reverts the run if it `failed` and that was asked. */
void undo_store_end(const struct run *run, bool failed);
/* Names what the run has destroyed without its having been saved. */
void undo_store_say_unsaved(const struct run *run);
