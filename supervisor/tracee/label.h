/*
 * What each process is under. The kernel keeps that for us: a label's number is the process's soft
 * RLIMIT_LOCKS, a limit which Linux does not enforce, and which every fork and exec hands down
 * whatever becomes of the parent. The filter traps each call that would set it, so it changes only
 * when the supervisor changes it, at an exec. A process that has no label is under nothing.
 * The higher bits of the same limit hold the process's job (gate/steps.h).
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Labels are shared, never change, and last as long as the run. The sets are as in rules/under.h.
 */
struct label {
    uint64_t under;
    char **commands; /* of that set, outermost first; ends with NULL, and is NULL if empty */
    const struct label *outer; /* of the process that was under less, and started this line */
    const char *folder;        /* where this line started, or NULL */

    /* What the programs that it starts will be under besides. The rest describes its own. */
    uint64_t opens;
    const char *program; /* the real path */
    struct buffer names; /* that it went by, as a string list */
    struct buffer hooks; /* the variables and options by which it may have loaded other code */
    const char
        *awaited; /* the script that a launcher has yet to hand to its interpreter, or NULL */
};

static inline uint64_t label_under(const struct label *label)
{
    return label ? label->under : 0;
}

static inline char *const *label_commands(const struct label *label)
{
    return label ? label->commands : NULL;
}

/* The working folder of the exec by which its line came under member number `index`; or NULL. */
const char *label_folder(const struct label *label, size_t index);

/*
 * Before the command is forked, in a run that has such rules or steps. `commands` names each member
 * of a set, by texts that must last. Without `enforcing`, labels keep no process from another.
 */
int labels_start(const char *const *commands, size_t count, bool enforcing, struct error *error);
bool labels_are_in_use(void);
/* Everything that any process has come under so far. */
uint64_t labels_entered(void);

/* Gives the strictest label, too, if it fails or the process cannot be placed. */
int label_read(pid_t tid, const struct label **out);
/* The shared label that is like `wanted`, whose `commands` are ignored. Short of room, a stricter.
 */
const struct label *label_find(const struct label *wanted);
/* As the process's own user, unless the supervisor has the same. */
int label_apply(pid_t tid, const struct label *label, uint32_t job);

/* After labels_start(): from now on processes have jobs. Returns the highest that there can be. */
uint32_t labels_start_jobs(void);
/* 0 if it has none, or is gone. */
uint32_t label_read_job(pid_t tid);
/* Leaves its label as it is. */
int label_apply_job(pid_t tid, uint32_t job);

/* What counts when a process reaches for another, or for what another made. */
uint64_t label_rank(const struct label *label);
/* 1 if the process has no right that `label` lacks, 0 if it has or may, -ESRCH if there is none. */
int label_reaches(const struct label *label, pid_t pid);
