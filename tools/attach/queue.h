/* The questions that wait for an attached person, who answers the oldest first. */
#pragma once

#include "audit/reader.h"
#include "helpers/tty/input.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal_keys.h"

/* A zeroed queue is empty and ready. */
struct question_queue {
    struct question *questions[MOST_QUESTIONS];
    size_t count;
    struct input input; /* followed here, as no program of the run writes to this terminal */
    struct keys keys;
    struct pressed pressed; /* for the oldest */
    int64_t quiet_until;    /* no question is shown before this clock_milliseconds() */
};

/* Takes in what the supervisor has sent, and adds lines that tell of questions withdrawn. */
void queue_receive(struct question_queue *queue, struct reader *control, struct buffer *lines);
/* The question to show, or NULL. */
const struct question *queue_current(const struct question_queue *queue);
/* Takes all of the terminal's input, which can answer only if that question is `on_show`. */
void queue_hear(struct question_queue *queue, struct span input, bool on_show);
/* Replies, if it has been answered. No input may be waiting unread. */
void queue_reply(struct question_queue *queue, struct reader *control);
void queue_forget(struct question_queue *queue);
