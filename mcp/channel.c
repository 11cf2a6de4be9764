/*
 * Lines from the client on standard input, and messages to it on standard output. Other processes
 * may share both, so they stay in blocking mode and are used only as far as poll() allows.
 */
#include "mcp/channel.h"

#include <limits.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/line_reader.h"

enum {
    CONGESTED = 4 << 20
};

static struct {
    struct line_reader lines;
    struct buffer unsent;
    size_t sent;
    bool closed, broken; /* the input, the output */
} channel = {.unsent.limit = SIZE_MAX / 2};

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

static void offer_line(struct span line, void (*take)(struct span line, bool whole))
{
    if (line.length > MESSAGE_LIMIT)
        take((struct span){line.start, MESSAGE_LIMIT}, false);
    else if (strspn(line.start, " \t\r") < line.length)
        take(line, true);
}

bool channel_receive(void (*take)(struct span line, bool whole))
{
    if (channel.closed)
        return false;
    if (!events_of(STDIN_FILENO, input_events()))
        return true;
    if (channel_is_congested())
        return false;

    long length = line_reader_fill(&channel.lines, STDIN_FILENO, MESSAGE_LIMIT);
    if (length == -EAGAIN)
        return true;
    if (length <= 0) {
        offer_line(line_reader_rest(&channel.lines), take);
        return false;
    }
    for (struct span line; line_reader_next(&channel.lines, &line);)
        offer_line(line, take);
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
        buffer_drop_front(unsent, channel.sent);
        channel.sent = 0;
    }
}

void channel_close(void)
{
    channel.closed = true;
}
