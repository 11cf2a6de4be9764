/* Keeps an attached person's questions in step with the supervisor's. */
#include "tools/attach/queue.h"

#include "base/clock.h"
#include "base/file.h"
#include "supervisor/prompt/decider_protocol.h"
#include "tools/control/question.h"
#include "tools/log/view.h"

enum {
    /* A program can withdraw a question. A key already on its way must not land on the next. */
    PAUSE_AFTER_WITHDRAWAL_MS = 1000,
    SUBJECT_WIDTH = 50,
};

static void drop(struct question_queue *queue, size_t index)
{
    question_free(queue->questions[index]);
    queue->count--;
    for (size_t i = index; i < queue->count; i++)
        queue->questions[i] = queue->questions[i + 1];
    if (index == 0)
        queue->pressed = (struct pressed){0};
}

static void withdraw(struct question_queue *queue, uint64_t id, struct buffer *lines)
{
    size_t index = 0;

    while (index < queue->count && queue->questions[index]->id != id)
        index++;
    if (index == queue->count)
        return;

    const struct question *question = queue->questions[index];
    if (index == 0 && clock_milliseconds() >= queue->quiet_until) {
        buffer_format(lines, "No longer waiting: %s ", kind_name(question->kind));
        view_add_within(lines, question->shown, SUBJECT_WIDTH);
        buffer_add_text(lines, "\r\n");
        queue->quiet_until = clock_milliseconds() + PAUSE_AFTER_WITHDRAWAL_MS;
    }
    drop(queue, index);
}

void queue_receive(struct question_queue *queue, struct reader *control, struct buffer *lines)
{
    struct span line;
    int result = -EAGAIN;

    while (control->fd >= 0 && (result = reader_next(control, &line)) > 0) {
        AUTO_QUESTION struct question *question = control_parse_question(line);
        int64_t id;

        if (question && queue->count < MOST_QUESTIONS)
            queue->questions[queue->count++] = take_pointer(&question);
        if (scan_integer(scan_find(line, "withdrawn"), &id))
            withdraw(queue, (uint64_t)id, lines);
    }
    if (result != -EAGAIN) {
        reader_close(control);
        queue_forget(queue);
    }
}

const struct question *queue_current(const struct question_queue *queue)
{
    return queue->count && clock_milliseconds() >= queue->quiet_until ? queue->questions[0] : NULL;
}

void queue_hear(struct question_queue *queue, struct span input, bool on_show)
{
    const struct question *question = on_show ? queue_current(queue) : NULL;
    int64_t now = clock_milliseconds();

    for (size_t i = 0; i < input.length; i++) {
        char byte = input.start[i];
        bool counts = input_follow(&queue->input, (unsigned char)byte, now) &&
                      keys_are_silent(&queue->keys, now);

        if (question)
            keys_press(&queue->keys, byte, counts, now, question, &queue->pressed);
        else
            keys_hear(&queue->keys, now);
    }
}

void queue_reply(struct question_queue *queue, struct reader *control)
{
    AUTO_BUFFER struct buffer reply = {0};

    if (!keys_have_answered(&queue->keys, &queue->pressed, clock_milliseconds()))
        return;
    decider_add_reply(&reply, queue->questions[0]->id, &queue->pressed.answer);
    buffer_add_byte(&reply, '\n');
    if (file_write_all(control->fd, reply.data, reply.length) == 0)
        drop(queue, 0);
}

void queue_forget(struct question_queue *queue)
{
    while (queue->count)
        drop(queue, queue->count - 1);
}
