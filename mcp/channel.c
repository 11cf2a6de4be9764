/*
 * Lines from the client on standard input, and messages to it on standard output. Other processes
 * may share both, so they stay in blocking mode and are used only as far as poll() allows.
 */
#include "mcp/channel.h"

#include <limits.h>
#include <sys/param.h>

#include "base/error.h"

enum {
    CHUNK_SIZE = 16 << 10,
    CONGESTED = 4 << 20,
};

static struct {
    struct buffer line; /* so far */
    bool oversized;
    struct buffer unsent;
    size_t sent;
    bool closed, broken; /* the input, the output */
} channel = {.line.limit = MESSAGE_LIMIT, .unsent.limit = SIZE_MAX / 2};

static int add_piece(const char *piece, size_t length, void *out)
{
    buffer_add(out, piece, length);
    return 0;
}

void channel_send(json_t *message)
{
    if (!channel.broken) {
        json_dump_callback(message, add_piece, &channel.unsent, JSON_COMPACT);
        buffer_add_byte(&channel.unsent, '\n');
    }
    json_decref(message);
}

bool channel_is_congested(void)
{
    return channel.unsent.length >= CONGESTED;
}

bool channel_is_broken(void)
{
    return channel.broken;
}

bool channel_is_flushed(void)
{
    return channel.broken || !channel.unsent.length;
}

/* A client that does not read is not heard either, which bounds what it can make the server hold.
 */
static short input_events(void)
{
    return channel_is_congested() ? POLLRDHUP : POLLIN;
}

static short events_of(int fd, short wanted)
{
    struct pollfd source = {fd, wanted, 0};

    poll(&source, 1, 0);
    return source.revents;
}

void channel_watch(struct watch *watch)
{
    if (!channel.closed)
        watch_descriptor(watch, STDIN_FILENO, input_events());
    if (!channel.broken)
        watch_descriptor(watch, STDOUT_FILENO, channel.unsent.length ? POLLOUT : 0);
}

static void end_line(void (*take)(struct span line, bool whole))
{
    const char *line = buffer_text(&channel.line);

    if (channel.oversized || strspn(line, " \t\r") < channel.line.length)
        take((struct span){line, channel.line.length}, !channel.oversized);
    buffer_free(&channel.line);
    channel.oversized = false;
}

bool channel_receive(void (*take)(struct span line, bool whole))
{
    char chunk[CHUNK_SIZE];

    if (channel.closed)
        return false;
    if (!events_of(STDIN_FILENO, input_events()))
        return true;
    if (channel_is_congested())
        return false;

    long length = or_errno_long(read(STDIN_FILENO, chunk, sizeof chunk));
    if (length == -EAGAIN)
        return true;
    if (length <= 0) {
        end_line(take);
        return false;
    }
    for (const char *at = chunk, *end = chunk + length; at;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));

        if (!channel.oversized)
            buffer_add(&channel.line, at, (size_t)((newline ? newline : end) - at));
        channel.oversized |= channel.line.overflowed;
        if (newline)
            end_line(take);
        at = newline ? newline + 1 : NULL;
    }
    return true;
}

void channel_flush(void)
{
    struct buffer *unsent = &channel.unsent;

    while (!channel.broken) {
        short events = events_of(STDOUT_FILENO, POLLOUT);
        size_t size = MIN(unsent->length - channel.sent, PIPE_BUF);

        channel.broken = events & ~POLLOUT;
        if (events != POLLOUT || !size)
            break;

        long length = or_errno_long(write(STDOUT_FILENO, unsent->data + channel.sent, size));
        channel.broken = length < 0 && length != -EAGAIN;
        if (length < 0)
            break;
        channel.sent += (size_t)length;
    }
    if (channel.sent > unsent->length / 2) {
        memmove(unsent->data, unsent->data + channel.sent, unsent->length - channel.sent);
        buffer_truncate(unsent, unsent->length - channel.sent);
        channel.sent = 0;
    }
}

void channel_close(void)
{
    channel.closed = true;
}
