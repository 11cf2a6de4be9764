/* Frames the messages of the agent protocol. What is in one is for the helper to read. */
#include "supervisor/ssh/link.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/open.h"
#include "helpers/ssh/protocol.h"

static int transfer(int socket, bool sends, char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t moved = TEMP_FAILURE_RETRY(sends ? send(socket, bytes, length, MSG_NOSIGNAL)
                                                 : recv(socket, bytes, length, 0));

        if (moved <= 0)
            return moved < 0 ? negative_errno() : -EPIPE;
        bytes += moved;
        length -= (size_t)moved;
    }
    return 0;
}

int agent_link_receive(int socket, struct buffer *message)
{
    uint32_t length = 0;
    int result = transfer(socket, false, (char *)&length, sizeof length);

    buffer_truncate(message, 0);
    length = ntohl(length);
    if (result < 0 || length == 0 || length > LARGEST_AGENT_MESSAGE)
        return result ?: -EMSGSIZE;
    result = transfer(socket, false, buffer_reserve(message, length), length);
    if (result == 0)
        buffer_advance(message, length);
    return result;
}

int agent_link_send(int socket, const void *message, size_t length)
{
    AUTO_BUFFER struct buffer framed = {0};

    buffer_add(&framed, &(uint32_t){htonl((uint32_t)length)}, sizeof(uint32_t));
    buffer_add(&framed, message, length);
    return transfer(socket, true, framed.data, framed.length);
}

int agent_link_connect(int socket, int pin)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "%s", handle_of(pin).path);
    return or_errno(connect(socket, (struct sockaddr *)&address, sizeof address));
}

int agent_link_open(int pin)
{
    AUTO_CLOSE int fd = or_errno(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    int result = fd < 0 ? fd : agent_link_connect(fd, pin);

    return result ?: take_descriptor(&fd);
}
