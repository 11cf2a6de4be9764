/* Messages on a helper's stream socket. A length comes before the message, and before each field.
 */
#include "helpers/message.h"

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"

#define NEVER INT64_MAX

union descriptor_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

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

static struct msghdr header_for(struct iovec *parts, size_t count,
                                union descriptor_control *attached)
{
    return (struct msghdr){.msg_iov = parts,
                           .msg_iovlen = count,
                           .msg_control = attached,
                           .msg_controllen = attached ? sizeof *attached : 0};
}

/* In one call, so that the other side is woken once. */
int message_send(int socket, const struct buffer *message, int fd)
{
    union descriptor_control attachment = {.bytes = ""};
    uint32_t length = (uint32_t)message->length;
    struct iovec parts[] = {{&length, sizeof length}, {message->data, length}};

    if (message->overflowed)
        return -EMSGSIZE;
    attachment.header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&attachment.header), &fd, sizeof fd);
    return transfer(socket, true, header_for(parts, 2, fd < 0 ? NULL : &attachment), NEVER);
}

static int receive(int socket, struct buffer *message, union descriptor_control *attached,
                   int64_t deadline)
{
    uint32_t length = 0;
    struct iovec part = {&length, sizeof length};
    int result = transfer(socket, false, header_for(&part, 1, attached), deadline);

    buffer_truncate(message, 0);
    if (result < 0)
        return result;

    part = (struct iovec){buffer_reserve(message, length), length};
    if (!part.iov_base)
        return -EMSGSIZE;
    result = transfer(socket, false, header_for(&part, 1, NULL), deadline);
    if (result == 0)
        buffer_advance(message, length);
    return result;
}

int message_receive(int socket, struct buffer *message, int *fd)
{
    union descriptor_control attachment = {.bytes = ""};
    int result = receive(socket, message, fd ? &attachment : NULL, NEVER);

    if (fd)
        *fd = -1;
    if (fd && attachment.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&attachment.header), sizeof *fd);
    return result;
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
