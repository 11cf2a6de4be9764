/*
 * Divides a run's journal into parts, so that each step is saved by itself; see
 * undo/store/history.h. A part ends when a step begins or ends, when one step comes to a file that
 * another has changed in it, and for a rewind. No change is under way at that moment.
 *
 * Any thread may call these, but none between telling the saver of a change and concluding it.
 */
#pragma once

#include "supervisor/snapshot/saver.h"

/* Before the first change. A change whose intent has no step is in `usual_step`, which may be 0. */
void division_start(struct saver *saver, uint32_t usual_step);

/* Steps are numbered from 1, as they begin. Only a command has an end. */
void division_begin_step(struct saver *saver, uint32_t step, bool is_command);
void division_end_step(struct saver *saver, uint32_t step);

/*
 * Leaves the store whole and unlocked, and holds every change back until division_resume(), which
 * must follow in any case. Returns NULL, or why it cannot. `*busy` gets a command that has changed
 * something and not ended, or 0.
 */
const char *division_pause(struct saver *saver, uint32_t *busy);
void division_resume(struct saver *saver);

/* Whether a part that has ended lost a file's content. */
bool division_has_lost(const struct saver *saver);
