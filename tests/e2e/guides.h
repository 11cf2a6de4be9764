/*
 * Follows a guide as its reader would: in a shell on a real terminal, in a project of a lived-in
 * HOME. What the screen then holds must be what the guide shows, but for ids, counts and times.
 *
 * A block of the language "console" is typed. One of "ini" that opens with a comment is the file
 * which that names. Other blocks are left to the suite "manual".
 */
#pragma once

#include "tests/e2e/harness.h"

struct reader {
    const char *rest; /* of the page */
    struct process *terminal;
    size_t start;      /* where on the screen the latest transcript begins */
    const char *shown; /* that transcript, as far as the guide has shown it */
};

/* A repository with one commit, an ignored .env, and a test that fails. */
void make_guide_project(void);
/* The shell gets the test's variables as they are now. */
struct reader open_guide(const char *page);
/* Types the next transcript's commands. It may end on a question, which then waits. */
void follow(struct reader *reader);
/* Answers that question. The next transcript is what then takes its place. */
void answer_with(struct reader *reader, const char *key);
/* Runs the next transcript with no terminal, as a CI job would. */
void follow_unattended(struct reader *reader);
/* No transcript is left. */
void close_guide(struct reader *reader);
