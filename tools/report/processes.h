/* The tree of a run's processes, from records that each name only a pid and perhaps a parent. */
#pragma once

#include "tools/report/event.h"

/* Begins a run, whose pids have nothing to do with those of the last. */
void processes_start(struct report *report);
/* The program that made the record, which is added if it is new; NULL if the record names none. */
struct reported_process *process_of(struct report *report, const struct entry *entry);
/* Takes an exec or an exit into account. */
void process_note(struct report *report, const struct event *event);
/* The origin of the process that started this one. An orphan's is the run's first process. */
struct reported_process *process_elder(const struct report *report,
                                       const struct reported_process *process);
/* Links children to their parents, once every record has been seen. */
void processes_finish(struct report *report);
void processes_free(struct report *report);

/* The next process of a walk that starts at `first_root`, parents first. */
const struct reported_process *process_next(const struct reported_process *process);
/* Its command, or the best that is known. Not yet safe for a terminal. */
void process_add_title(const struct report *report, const struct reported_process *process,
                       struct buffer *out);
/* Adds the commands that it is under, outermost first, as a string list. It may be NULL. */
void process_list_under(const struct reported_process *process, struct buffer *out);
