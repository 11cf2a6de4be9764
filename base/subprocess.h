/* Starts and ends child processes. A child has the descriptors that it is given, and no others. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    SUBPROCESS_MOST_DESCRIPTORS = 4
};

/* Which signals of a terminal, or of a kill of the whole job, reach the child. */
enum separation {
    SAME_GROUP,
    OWN_GROUP,
    OWN_SESSION,
};

struct subprocess {
    int descriptors[SUBPROCESS_MOST_DESCRIPTORS]; /* each becomes the descriptor of its index */
    int descriptor_count;
    enum separation separation;
    int orphan_signal; /* that it gets when the thread that started it ends; or 0 */
    /* The signals to block, while those that are ignored stay so. NULL resets them all. */
    const sigset_t *inherited_mask;
};

/* Returns the child's id once the program has been executed, or a negative errno. */
pid_t subprocess_start(const struct subprocess *how, const char *program, char *const *argv,
                       char *const *environment);
/* As fork(), with a negative errno for failure. A child that cannot be set up exits. */
pid_t subprocess_fork(const struct subprocess *how);
/* Signals the child, waits for it and returns its wait status; 0 if it has been reaped before. */
int subprocess_stop(pid_t pid, int signal_number);

/* A pipe to a child or from it. Our end does not block. */
int subprocess_pipe(int *ours, int *theirs, bool we_write);
/* A wait status as a shell gives it. */
int subprocess_exit_code(int status);
