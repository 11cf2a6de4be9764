/* A question, and its answer. Every text in it comes from the program, and must stay text. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "rules/verdict.h"

/* The rule of a question that no rule asks, and what a person must know to answer it. */
#define RULE_UNSAVED "sysgate:unsaved"
#define UNSAVED_WARNING "undo cannot save it first, so what it holds now would be gone for good"

enum {
    MOST_WIDTHS = 4
};

struct question {
    uint64_t id;      /* set by the prompt queue, from 1 */
    int64_t deadline; /* set by the prompt queue: the clock_milliseconds() at which it is denied */

    enum kind kind;
    char *subject; /* a path is absolute */
    char *shown;   /* the same for a person: "./x", "~/x" */
    char *rule;
    bool by_default; /* no rule matched */
    pid_t pid;
    char **argv;   /* ends with NULL */
    char *lineage; /* "npm install > sh -c > node post.js" */
    char *earlier; /* "read ./.env", the latest that this process or an ancestor was denied; or NULL
                    */
    char *stack;   /* a JSON array of frames, as in the log; or NULL */
    char *change;  /* to a guarded file, as a diff or as the settings that it adds; or NULL */
    char *reason;  /* why that file is guarded, or the rule's own reason; or NULL */
    char *warning; /* what to know before allowing it; or NULL */

    /* If a section asks; else NULL. */
    char *under;        /* the command in its header */
    char *folder;       /* in which the process came under it: for an install script, its package */
    char *shown_folder; /* the same for a person */

    /* What an answer may cover, narrowest first, as rules: "read = src/a.c", "read = src". */
    char *widths[MOST_WIDTHS];
    size_t width_count;
    bool may_keep; /* "always" is on offer */
    bool may_keep_everywhere;
    bool in_session; /* an answer for the run holds for its later runs too */
};

enum choice {
    CHOICE_DENY,
    CHOICE_ALLOW,
    CHOICE_KILL, /* deny, and end the whole run */
};

enum answer_scope {
    SCOPE_ONCE,
    SCOPE_RUN,
    SCOPE_ALWAYS,
    SCOPE_EVERYWHERE,
};

struct answer {
    enum choice choice;
    enum answer_scope scope;
    size_t width; /* below the question's width_count */
    /* Static text: "terminal", "attach", "decider"; "timeout" if nobody answered in time; "nobody"
     * if there was no one to ask, or too many questions were waiting. */
    const char *by;
};

struct question *question_copy(const struct question *question);
void question_free(struct question *question);

#define AUTO_QUESTION CLEANUP(question_release)

static inline void question_release(struct question **question)
{
    question_free(*question);
}
