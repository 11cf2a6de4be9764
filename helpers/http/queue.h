/* Bytes on their way through. Whoever adds to a queue keeps it short, by reading no more. */
#pragma once

#include <stddef.h>
#include <string.h>

/* Zeroed, it is empty and ready. */
struct queue {
    char *memory;
    size_t start, length, capacity;
};

static inline const char *queue_front(const struct queue *queue)
{
    return queue->memory ? queue->memory + queue->start : "";
}

/* The same, to change them in place. NULL if it has never had any. */
static inline char *queue_bytes(struct queue *queue)
{
    return queue->memory ? queue->memory + queue->start : NULL;
}

/* Returns room for `length` more bytes. Adding to the queue's `length` then keeps them. */
char *queue_reserve(struct queue *queue, size_t length);
void queue_add(struct queue *queue, const void *bytes, size_t length);
void queue_add_text(struct queue *queue, const char *text);
__attribute__((format(printf, 2, 3))) void queue_format(struct queue *queue, const char *format,
                                                        ...);
void queue_drop(struct queue *queue, size_t length);
/* Moves the first `length` bytes, with no copy if they are all of `from` and `to` is empty. */
void queue_move(struct queue *to, struct queue *from, size_t length);
/* Gives the memory back if the queue is empty. */
void queue_rest(struct queue *queue);
void queue_free(struct queue *queue);
