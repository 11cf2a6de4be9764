/* Bytes on their way through. */
#include "helpers/http/queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    SMALLEST = 1024,
    LONGEST_FORMATTED = 128,
};

char *queue_reserve(struct queue *queue, size_t length)
{
    size_t needed = queue->length + length;

    /* Only once as much has been taken as is left, so that no byte is moved twice on average. */
    if (queue->start + needed > queue->capacity && queue->start >= queue->length && queue->start) {
        memmove(queue->memory, queue->memory + queue->start, queue->length);
        queue->start = 0;
    }
    if (queue->start + needed > queue->capacity || !queue->memory) {
        size_t capacity = MAX(MAX(queue->start + needed, queue->capacity * 3 / 2), SMALLEST);

        queue->memory = must_resize(queue->memory, capacity, 1);
        queue->capacity = capacity;
    }
    return queue->memory + queue->start + queue->length;
}

void queue_add(struct queue *queue, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(queue_reserve(queue, length), bytes, length);
    queue->length += length;
}

void queue_add_text(struct queue *queue, const char *text)
{
    queue_add(queue, text, strlen(text));
}

/* For numbers and the words around them. */
void queue_format(struct queue *queue, const char *format, ...)
{
    char text[LONGEST_FORMATTED];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    queue_add_text(queue, text);
}

void queue_drop(struct queue *queue, size_t length)
{
    queue->length -= length;
    queue->start = queue->length ? queue->start + length : 0;
}

void queue_move(struct queue *to, struct queue *from, size_t length)
{
    if (length > 0 && length == from->length && to->length == 0) {
        struct queue empty = *to;

        *to = *from;
        *from = empty;
        return;
    }
    queue_add(to, queue_front(from), length);
    queue_drop(from, length);
}

void queue_rest(struct queue *queue)
{
    if (queue->length == 0)
        queue_free(queue);
}

void queue_free(struct queue *queue)
{
    free(queue->memory);
    *queue = (struct queue){0};
}
