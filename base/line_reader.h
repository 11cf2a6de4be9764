/*
 * Cuts what a descriptor gives into lines, in bounded memory. Of a line that is longer than
 * `longest`, the start is kept and the middle may be dropped; it still comes back too long, so its
 * length tells. Lines are valid until the next read.
 */
#pragma once

#include "base/buffer.h"
#include "base/span.h"

/* Zeroed, it is ready. */
struct line_reader {
    struct buffer window;
    size_t start;    /* of the first line not yet returned */
    size_t searched; /* no newline lies between `start` and here */
};

/*
 * Reads once, when every whole line has been taken. Returns how many bytes came, 0 at the end, or
 * a negative errno.
 */
long line_reader_fill(struct line_reader *reader, int fd, size_t longest);
/* The same from a source of another kind, which `get` reads as read() would, but for -errno. */
long line_reader_fill_from(struct line_reader *reader,
                           long (*get)(void *source, void *room, size_t size), void *source,
                           size_t longest);
/* Takes the next whole line, without its newline. False if there is none yet. */
bool line_reader_next(struct line_reader *reader, struct span *line);
/* After that has given false: the line that has no newline yet. */
struct span line_reader_rest(const struct line_reader *reader);
/* Forgets the last `count` bytes that were read, which must not have been taken. */
void line_reader_unread(struct line_reader *reader, size_t count);
void line_reader_free(struct line_reader *reader);
