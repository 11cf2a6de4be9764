/* Doctor's trials: what each needs outside a run, and the call that it makes inside one. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/cleanup.h"

/* What a trial's call is aimed at. */
struct trial_target {
    char subject[32]; /* as both a rule and the call take it */
    int server;
    pid_t bystander;
};

#define TARGET_EMPTY ((struct trial_target){.server = -1})
#define AUTO_TARGET CLEANUP(target_clear)

void target_clear(struct trial_target *target);

struct trial {
    const char *name;
    const char *title;
    /* Of the rule that decides. With none, the call must work only when it has no subject. */
    const char *kind;
    /* Both work in the current directory, and return 0 or a negative errno. */
    int (*prepare)(struct trial_target *target);
    int (*attempt)(const char *subject);
};

enum {
    TRIAL_COUNT = 6,
    EXIT_ATTEMPT_DENIED = 77,
};

extern const struct trial trials[TRIAL_COUNT];

/* Makes the call of "NAME=SUBJECT", and returns the exit status that says how it went. */
int trial_attempt(const char *request);
