/*
 * Divides a run into steps. A job is a program that the agent starts, with all that descends from
 * it; the kernel remembers each process's job for us (tracee/label.h). A command is a step from its
 * start. The agent itself, which is job 0, and its housekeeping are in no step until they have an
 * effect, and then in a new one unless the latest is theirs. So a number never changes, and nothing
 * is gained by being taken for housekeeping.
 *
 * Any thread may call these. Those that the gate calls do nothing with NULL.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct gate;
struct record;
struct steps;
struct thread;

/* Is told of one event at a time. A command's end comes before the beginning of any later step. */
struct step_observer {
    /* Before the step can change anything; perhaps under the names lock. */
    void (*began)(uint32_t step, bool is_command);
    /* A command's first process is gone. What that left running stays in the step. */
    void (*ended)(uint32_t step);
};

/* These three before threads start. With `most_jobs` 0, the run is not divided. */
struct steps *steps_create(struct gate *gate, uint32_t most_jobs);
void steps_observe(struct steps *steps, struct step_observer observer);
/* For a run that is all housekeeping: `wake` is called once, before its first effect. */
void steps_await_effect(struct steps *steps, void (*wake)(void *context), void *context);

bool steps_divide(const struct steps *steps);
uint32_t steps_count(struct steps *steps);

/* For the steps that the agent makes by itself. */
void steps_name_agent(struct steps *steps, const char *name);
/* Returns the new job's number, or 0 if there are no more. `argv` is copied. */
uint32_t steps_add_job(struct steps *steps, pid_t leader, char *const *argv, bool is_command);
/* `status` is as from wait(), or negative if it is not known. */
void steps_note_exit(struct steps *steps, uint32_t job_number, pid_t pid, int status);

/* The step of a command's job; 0 for any other. */
uint32_t steps_of_job(struct steps *steps, uint32_t job);
/* Whether it is where an agent keeps what its housekeeping has learnt of the shell. */
bool steps_is_snapshot(const struct steps *steps, const char *path);
/* The step in which the thread is about to change something, which may begin with that. */
uint32_t steps_claim(struct steps *steps, const struct thread *thread);
/* The step that the thread's record belongs to, which may begin with it too; or 0. */
uint32_t steps_place(struct steps *steps, const struct thread *thread, const struct record *record);
