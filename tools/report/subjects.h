/* The names in a report, and what each process did to which. */
#pragma once

#include "tools/report/event.h"

/* NULL if the run has done nothing to it that was worth keeping. */
struct reported_subject *subject_find(const struct report *report, const char *text);
/* NULL at the cap. */
struct reported_subject *subject_add(struct report *report, const char *text);
/* The report's own copy, for which there is room past the cap; after that, a stand-in. */
const char *subject_keep(struct report *report, const char *text);

/* Who made the file that the first `length` bytes name; NULL if it was there before the run. */
const struct reported_process *subject_creator(const struct report *report, const char *path,
                                               size_t length);

/* Whether the run wrote or linked the file, or gave it or a folder above it its name. */
bool subject_was_written(const struct report *report, const char *path);

void subjects_credit_exec(struct report *report, struct reported_process *process,
                          const char *path);
/* Takes back the changes that the process's calls suggested, since the real ones are known. */
void subjects_forget_changes(struct report *report, struct reported_process *process);
/* `from` is NULL for a file that was created, and `to` for one that was removed. */
void subjects_credit_change(struct report *report, struct reported_process *process,
                            const char *from, const char *to);
/* Credits the event to its process, and remembers who made and wrote each file. */
void subjects_note(struct report *report, const struct event *event);
