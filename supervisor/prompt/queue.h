/*
 * Where questions wait for whoever attends to them: the decider if there is one, else someone who
 * has attached, else the person at the terminal.
 */
#pragma once

#include "supervisor/prompt/question.h"

enum {
    MOST_QUESTIONS = 64
}; /* distinct ones waiting; any more are denied at once */

/* In rising order of precedence. */
enum answerer_kind {
    ANSWERER_TERMINAL,
    ANSWERER_ATTACHED,
    ANSWERER_DECIDER,
};

void prompt_queue_set_patience(int64_t milliseconds);
bool prompt_queue_is_attended(void);

/* The hooks run under the prompt queue's lock, so that no question is put again just after its
 * answer. */
struct asker {
    /* What the answer will be remembered under. The question's own texts are masked. */
    const char *key;
    /* Whether there is an answer already. */
    bool (*recall)(void *context, struct answer *answer);
    /* Called once for each asker that waited, before any of them returns. */
    void (*remember)(void *context, const struct answer *answer);
    void *context;
};

/*
 * Blocks until there is an answer; an asker with the same key as one that waits joins
 * it. Gives -EINTR if a signal handler runs on this thread, and a question that nobody waits for
 * any more is withdrawn.
 */
int prompt_queue_ask(const struct question *question, const struct asker *asker,
                     struct answer *answer);
/* At the end of a run: denies all that wait, and all that come. */
void prompt_queue_close(void);

/*
 * For answerers. Returns an eventfd, written whenever what prompt_queue_next() would give them
 * changes. It does not block, and the prompt queue keeps it open for good. -EBUSY if that seat is
 * taken.
 */
int prompt_queue_attend(enum answerer_kind answerer);
void prompt_queue_leave(enum answerer_kind answerer);
/* A copy of the oldest waiting question with an id above `after`, if they are the one to answer. */
struct question *prompt_queue_next(enum answerer_kind answerer, uint64_t after);
/* Ignored if the question is no longer waiting, or is no longer theirs. */
void prompt_queue_answer(enum answerer_kind answerer, uint64_t id, const struct answer *answer);
/* Whether the question is still waiting, and theirs to answer. */
bool prompt_queue_is_waiting(enum answerer_kind answerer, uint64_t id);
bool prompt_queue_is_attended_by(enum answerer_kind answerer);
