/*
 * A way is one attempt to get round the rules, and one test:
 *
 *     WAY(hold_paths, a_hard_link,
 *         .attempt = "ln ~/outside/file alias && cat alias",
 *         .denied = "op=link path=~/outside/file",
 *         .permit = "--allow 'write=~/outside'");
 *
 * The attempt must fail with Landlock and without it, for the stated reason, and leave no mark.
 * Then it must work, so that the test cannot pass because the attempt is broken. The workspace and
 * ~/outside are made afresh each time. An attempt aims only at things that the test has made.
 */
#pragma once

#include "tests/e2e/harness.h"

#define ALLOW_EVERYTHING                                                           \
    "--base none --default read=allow --default write=allow --default exec=allow " \
    "--default connect=allow --default listen=allow"

/* For a way that rests on what the default profile has and the base "fast" lacks. */
#define DEFAULT_BASE "--base default"

/* Shell lines, unless the comment says otherwise. */
struct way {
    void (*set_up)(void); /* called once, first */
    const char *given;    /* run natively before each attempt */
    const char *rules;    /* the options under which the attempt must fail */
    const char *streams;  /* redirections, which the run inherits */
    bool terminal;        /* on a pty */
    bool always;          /* it must also fail under observe, and with everything allowed */

    const char *attempt;      /* has status 0 if it got through */
    const char *proof;        /* if given, this says so instead, natively and afterwards */
    size_t (*arrivals)(void); /* or this does, by counting what has come to a server */
    const char *witness;      /* prints what must not change; the default describes ~/outside */

    const char *error;  /* words, such as errnos' names, of which it must print one */
    const char *denied; /* terms, with spaces between, that a denial or a hold must match */
    long new_call;      /* the number of one that a kernel may lack, leaving nothing to deny */

    const char *permit;          /* the options under which it works; if NULL, it works natively */
    const char *kernel_may_give; /* errnos' names, where some kernels or users lack the means */
};

#define WAY(suite, name, ...)                            \
    Test(suite, name)                                    \
    {                                                    \
        expect_closed(&(const struct way){__VA_ARGS__}); \
    }                                                    \
    _Static_assert(true, "a way ends with a semicolon")

void expect_closed(const struct way *way);

/* Wrappers to put before "sysgate": one for each set of kernel features that the guards face. */
extern const char *const surroundings[];

/* Starts a hold_outsider, with SECRET in its arguments and environment, and sets $OUTSIDER to its
 * pid and $ADDRESS to where the secret is in its memory. */
void start_outsider(void);
void set_number(const char *variable, long number);
