/* Messages on a helper's stream socket. A length comes before the message, and before each field.
 */
#include "helpers/message.h"

#include <stdint.h>
#include <sys/socket.h>

#include "base/error.h"

union attachment {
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

/* Moves all the bytes. Any attachment goes with the first of them. */
static int transfer(int socket, bool sends, void *bytes, size_t length, union attachment *attached)
{
    for (struct iovec rest = {bytes, length}; rest.iov_len;) {
        struct msghdr header = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = attached,
                                .msg_controllen = attached ? sizeof *attached : 0};
        ssize_t moved = TEMP_FAILURE_RETRY(sends ? sendmsg(socket, &header, MSG_NOSIGNAL)
                                                 : recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

        if (moved <= 0)
            return moved < 0 ? negative_errno() : -EPIPE;
        rest = (struct iovec){(char *)rest.iov_base + moved, rest.iov_len - (size_t)moved};
        attached = NULL;
    }
    return 0;
}

int message_send(int socket, const struct buffer *message, int fd)
{
    union attachment attachment = {.bytes = ""};
    uint32_t length = (uint32_t)message->length;

    if (message->overflowed)
        return -EMSGSIZE;
    attachment.header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&attachment.header), &fd, sizeof fd);

    int result = transfer(socket, true, &length, sizeof length, fd < 0 ? NULL : &attachment);
    return result < 0 ? result : transfer(socket, true, message->data, length, NULL);
}

int message_receive(int socket, struct buffer *message, int *fd)
{
    union attachment attachment = {.bytes = ""};
    uint32_t length = 0;
    int result = transfer(socket, false, &length, sizeof length, fd ? &attachment : NULL);

    if (fd)
        *fd = -1;
    if (fd && attachment.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&attachment.header), sizeof *fd);
    buffer_truncate(message, 0);
    if (result < 0)
        return result;

    char *room = buffer_reserve(message, length);
    result = room ? transfer(socket, false, room, length, NULL) : -EMSGSIZE;
    if (result == 0)
        buffer_advance(message, length);
    return result;
}
