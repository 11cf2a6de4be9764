/* Messages on a helper's stream socket. A length comes before the message, and before each field.
 */
#include "helpers/message.h"

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/attachment.h"
#include "base/clock.h"
#include "base/error.h"

#define NEVER INT64_MAX

void message_add(struct buffer *message, const void *bytes, size_t length)
{
    buffer_add(message, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
    buffer_add(message, bytes, length);
    buffer_add_byte(message, '\0');
}

void message_add_text(struct buffer *message, const char *text)
{
    message_add(message, text, strlen(text));
}

bool message_next(const struct buffer *message, size_t *at, struct field *field)
{
    uint32_t length;

    if (message->length - *at <= sizeof length)
        return false;
    memcpy(&length, message->data + *at, sizeof length);

    size_t start = *at + sizeof length;
    if (length >= message->length - start || message->data[start + length])
        return false;
    *field = (struct field){message->data + start, length};
    *at = start + length + 1;
    return true;
}

static void advance(struct msghdr *header, size_t moved)
{
    for (; header->msg_iovlen && moved >= header->msg_iov->iov_len; header->msg_iovlen--)
        moved -= header->msg_iov++->iov_len;
    if (header->msg_iovlen)
        *header->msg_iov = (struct iovec){(char *)header->msg_iov->iov_base + moved,
                                          header->msg_iov->iov_len - moved};
}

/* Moves all the bytes. Any attachment goes with the first of them. */
static int transfer(int socket, bool sends, struct msghdr header, int64_t deadline)
{
    for (advance(&header, 0); header.msg_iovlen;) {
        ssize_t moved = TEMP_FAILURE_RETRY(sends ? sendmsg(socket, &header, MSG_NOSIGNAL)
                                                 : recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

        if (moved <= 0)
            return moved < 0 ? negative_errno() : -EPIPE;
        advance(&header, (size_t)moved);
        header.msg_control = NULL;
        header.msg_controllen = 0;
        if (header.msg_iovlen && deadline != NEVER && clock_milliseconds() > deadline)
            return -ETIMEDOUT;
    }
    return 0;
}

/* In one call, so that the other side is woken once. */
int message_send(int socket, const struct buffer *message, int fd)
{
    uint32_t length = (uint32_t)message->length;
    struct iovec parts[] = {{&length, sizeof length}, {message->data, length}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = 2};
    union attachment attachment;

    if (message->overflowed)
        return -EMSGSIZE;
    attachment_add(&attachment, &header, &fd, fd >= 0);
    return transfer(socket, true, header, NEVER);
}

static int receive(int socket, struct buffer *message, int *fd, int64_t deadline)
{
    uint32_t length = 0;
    struct iovec part = {&length, sizeof length};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    union attachment attachment;

    attachment_expect(&attachment, &header, fd != NULL);

    int result = transfer(socket, false, header, deadline);
    if (fd)
        *fd = attachment_at(&attachment, 0);
    buffer_truncate(message, 0);
    if (result < 0)
        return result;

    part = (struct iovec){buffer_reserve(message, length), length};
    if (!part.iov_base)
        return -EMSGSIZE;
    result = transfer(socket, false, (struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, deadline);
    if (result == 0)
        buffer_advance(message, length);
    return result;
}

int message_receive(int socket, struct buffer *message, int *fd)
{
    return receive(socket, message, fd, NEVER);
}

int message_await(int socket, const struct timespec *patience)
{
    int ready =
        (int)TEMP_FAILURE_RETRY(ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, patience, NULL));

    return ready > 0 ? 0 : ready < 0 ? negative_errno() : -ETIMEDOUT;
}

int message_receive_by(int socket, struct buffer *message, int64_t deadline)
{
    return receive(socket, message, NULL, deadline);
}
