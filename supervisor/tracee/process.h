/*
 * The processes of the run: whose child each is, and how it ended. Neither fork nor exit is
 * trapped, so a process is met when it, its parent or its child makes a call, and is followed from
 * then on by a pidfd, which a later holder of the same number cannot be mistaken for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct label;
struct process;

struct descent {
    pid_t pid;
    pid_t ppid;     /* 0 if it cannot be known */
    pid_t ancestor; /* then the subreaper in the run that is its parent or has adopted it, or 0 */
    uint32_t job;   /* see gate/steps.h */
};

/* Told of events in an order that makes sense: a parent before its child, an exit before reuse. */
struct process_observer {
    /* Of a process that must be named now, though it has had no record of its own. */
    void (*forked)(const struct descent *descent, const char *exe, const struct label *label,
                   void *context);
    /* `status` is as from wait(), or negative if the kernel no longer has it. */
    void (*exited)(const struct descent *descent, const char *exe, const struct label *label,
                   int status, void *context);
    /* Before it is told of exits as they happen: its chance to write what came first. */
    void (*catch_up)(void *context);
    void *context;
};

/* Before any process is met. The first is taken for the command. */
int processes_prepare(const struct process_observer *given);
/* Tells of exits as they happen, for ever. */
void processes_follow(void *unused);
/* Tells of those that have happened by now. */
void processes_catch_up(void);
/* Once nothing is left running: tells of the last exits. The keeper knew the command's status. */
void processes_settle(int command_status);

/* The live process with that id, held until process_release(); NULL if it is not in the run. */
struct process *process_meet(pid_t pid);

/*
 * For a record that is made outside any call: has the process named, if it is still to be, and
 * returns a copy of its program's path. NULL if it is not known, as `*label` then is.
 */
char *process_name(pid_t pid, const struct label **label, uint32_t *job);

/* The rest do nothing with NULL. */
void process_release(struct process *process);
/* Notes that it has become a subreaper, so that its children need not be its own. */
void process_note_adopter(struct process *process);
/* Notes the program that it has just loaded. With NULL, the kernel is asked for its name. */
void process_note_exec(struct process *process, const char *exe);
/* For its records alone. Verdicts go by what the kernel says. */
void process_note_label(struct process *process, const struct label *label);
void process_note_job(struct process *process, uint32_t job);
/* What it says that it will exit with, which counts only if the kernel cannot tell. */
void process_note_exiting(struct process *process, int code);
/* A copy of the path that was last noted, or NULL. */
char *process_copy_exe(const struct process *process);

/*
 * Its descent if no record has named it yet, else NULL. After a descent, the caller writes that
 * first record and calls process_introduced(); until then no other can overtake it.
 */
const struct descent *process_introduce(struct process *process);
void process_introduced(struct process *process);
