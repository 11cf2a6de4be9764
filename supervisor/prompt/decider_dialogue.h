/* Puts the prompt queue's questions to another process, and brings its replies back. */
#pragma once

#include "audit/scan.h"
#include "supervisor/prompt/queue.h"

/* The other process. Each function may add lines for it to `out`. */
struct answering_process {
    enum answerer_kind answerer;
    const char *name; /* for an answer's `by` */
    void (*put)(struct buffer *out, const struct question *question);
    void (*withdraw)(struct buffer *out, uint64_t id); /* may be NULL */
    /* For its first malformed reply only. */
    void (*complain)(struct buffer *out, const char *problem, struct span reply);
};

/*
 * Returns once the other process has hung up. `bell` is from prompt_queue_attend(), and no
 * descriptor may block. However the other process behaves, this holds one question and one reply at
 * most.
 */
void dialogue_hold(const struct answering_process *other, int bell, int questions, int replies);
