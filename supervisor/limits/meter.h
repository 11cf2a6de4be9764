/*
 * Measures the run against time, cpu, cpus and memory. That is the keeper's work, because a command
 * that stops on a terminal takes the supervisor with it, while the rest of the run goes on.
 */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Returns a descriptor that must stay open, or -1. The keeper must still be dumpable. */
int meter_start(pid_t supervisor);
void meter_note_command(pid_t command);
/* Does what is due, and returns the milliseconds until more will be. */
int meter_tend(void);
/* Whether the time is up, and the run has been told to end and still may. */
bool meter_is_in_grace(void);
/* Whether the run must be killed now. */
bool meter_is_spent(void);
/* Counts what is left and kills it at a stroke, which is sooner than a generation at a time. */
void meter_kill_run(void);
/* With the tree dead and reaped: the last readings. `status` is the command's. */
void meter_finish(const struct rusage *usage, int status);
/* Brings the tally up to date, for the processes that have been reaped. */
void meter_tally(const struct rusage *usage);
