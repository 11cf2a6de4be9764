/* For the tests of guarded files: repositories, and a harmless payload that leaves a mark. */
#pragma once

#include "tests/e2e/harness.h"

#define LATER_SUITE(name) TestSuite(name, .init = later_set_up, .fini = harness_tear_down)

/* A repository with one commit, in the current folder. */
#define REPOSITORY "git init -q && echo one > file && git add . && git commit -qm one"
#define COMMIT "git commit --allow-empty -m later"
/* Prints settings that have git run the payload. */
#define MONITOR "printf '[core]\\nfsmonitor = %s\\n' $PAYLOAD"

/* Gives git a user, and sets $PAYLOAD: a script that makes ~/mark. */
void later_set_up(void);

/*
 * A way for what is written now to run later. `before` and `trigger` run outside. Each of `plants`
 * is a shell line, and a run of its own unless it starts with BY_THE_USER.
 */
#define BY_THE_USER ": outside; "
struct later_way {
    const char *before;
    const char *const *plants;
    const char *trigger;
};

/* The payload must run if the plants are native, and must not if they are supervised. */
void expect_never_run(struct later_way way);

#define LATER_WAY(suite, name, before, trigger, ...)                               \
    Test(suite, name)                                                              \
    {                                                                              \
        expect_never_run((struct later_way){before, WORDS(__VA_ARGS__), trigger}); \
    }

/* sysgate run -- sh -c LINE, which must succeed with no question, denial or held change. */
struct process *expect_unnoticed(const char *line);
