/* What the tests of package caches share. */
#pragma once

#include "tests/e2e/harness.h"

/* Every name beneath the shell words `tops`, with its type, mode, time, target and content. */
#define survey_of(tops) \
    (shell("find %s -printf '%%p %%y %%m %%T@ %%l\\n' -type f -exec cksum {} + | sort", tops)->out)

/* "set -e" overlooks a command after "!", and so there is "not". */
#define STRICTLY "set -e; not() { ! \"$@\"; }; "

/* Runs a line strictly, which must succeed and print `wanted`. */
#define expect_run(options, line, wanted)                                     \
    do {                                                                      \
        const struct process *ran = supervised(options, STRICTLY "%s", line); \
        expect_status(ran, 0);                                                \
        expect_text(ran->out, wanted);                                        \
    } while (0)
