/* Cuts what a descriptor gives into lines. */
#include "base/line_reader.h"

#include <sys/param.h>

#include "base/error.h"

enum {
    FIRST_BLOCK = 4 << 10, /* some want little more than the first line */
    BLOCK = 64 << 10,
};

static long get_from_descriptor(void *fd, void *room, size_t size)
{
    return or_errno_long(TEMP_FAILURE_RETRY(read(*(int *)fd, room, size)));
}

long line_reader_fill(struct line_reader *reader, int fd, size_t longest)
{
    return line_reader_fill_from(reader, get_from_descriptor, &fd, longest);
}

long line_reader_fill_from(struct line_reader *reader,
                           long (*get)(void *source, void *room, size_t size), void *source,
                           size_t longest)
{
    struct buffer *window = &reader->window;
    size_t block = window->data ? BLOCK : FIRST_BLOCK;

    buffer_drop_front(window, reader->start);
    buffer_truncate(window, longest + 1);
    reader->start = 0;
    reader->searched = window->length;
    window->limit = longest + 1 + BLOCK;

    long length = get(source, buffer_reserve(window, block), block);
    if (length > 0)
        buffer_advance(window, (size_t)length);
    return length;
}

bool line_reader_next(struct line_reader *reader, struct span *line)
{
    const char *data = buffer_text(&reader->window);
    const char *newline =
        memchr(data + reader->searched, '\n', reader->window.length - reader->searched);

    if (!newline)
        return false;

    size_t end = (size_t)(newline - data);
    *line = (struct span){data + reader->start, end - reader->start};
    reader->start = reader->searched = end + 1;
    return true;
}

struct span line_reader_rest(const struct line_reader *reader)
{
    return (struct span){buffer_text(&reader->window) + reader->start,
                         reader->window.length - reader->start};
}

void line_reader_unread(struct line_reader *reader, size_t count)
{
    buffer_truncate(&reader->window, reader->window.length - count);
    reader->searched = MIN(reader->searched, reader->window.length);
}

void line_reader_free(struct line_reader *reader)
{
    buffer_free(&reader->window);
    reader->start = reader->searched = 0;
}
