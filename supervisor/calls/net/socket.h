/* What the socket calls have in common. */
#pragma once

#include <sys/queue.h>

#include "supervisor/calls/call.h"
#include "supervisor/network/connection.h"

/* The supervisor's copy of the caller's socket. */
struct socket {
    int fd;
    int domain;
    int type;
    ino_t inode;
    bool is_moving;
    LIST_ENTRY(socket) link; /* among those that are */
};

#define AUTO_SOCKET CLEANUP(socket_close)

/* Takes ROLE_FD. The socket must start out with `fd` -1. */
int socket_take(struct call *call, struct socket *socket);
/* What is remembered of ROLE_FD, if anything; without the cost of taking it. */
bool socket_recall(struct call *call, struct connection *connection);
/* Comes before whatever may give the socket another address, and lasts until it is closed. */
void socket_begin_move(struct socket *socket);
/* Calls `act`, which must not wait, while no call can move the socket. -EINVAL if one is at it. */
int socket_hold_still(const struct socket *socket, int (*act)(void *context), void *context);
void socket_close(struct socket *socket);
bool socket_blocks(const struct socket *socket);
/* TCP_LISTEN and so on; TCP_CLOSE for a socket that is not TCP. */
int socket_state(const struct socket *socket);

static inline bool socket_is_internet(const struct socket *socket)
{
    return socket->domain == AF_INET || socket->domain == AF_INET6;
}

int socket_read_address(struct call *call, uint64_t pointer, int length, struct address *address);
/* Gives the caller an address and its length, as getpeername() does. */
int socket_write_address(struct call *call, const struct address *address, uint64_t pointer,
                         uint64_t length_pointer);
/* address_decode() for any socket, with the endpoint named in the record. */
int socket_decode(struct call *call, const struct socket *socket, const struct address *address,
                  enum purpose purpose, struct endpoint *endpoint, char name[UNIX_NAME_SIZE]);
/* Names the endpoint in the record. */
void socket_describe(struct call *call, const struct socket *socket,
                     const struct endpoint *endpoint);
