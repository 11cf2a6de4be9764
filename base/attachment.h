/* Descriptors that travel with a message on a unix socket. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

enum {
    MOST_ATTACHED = 2
};

/* It has to last until the message has been sent or received. */
union attachment {
    struct cmsghdr header;
    char room[CMSG_SPACE(MOST_ATTACHED * sizeof(int))];
};

/* For sendmsg(). With a `count` of 0, it does nothing. */
void attachment_add(union attachment *attachment, struct msghdr *message, const int *fds,
                    size_t count);
/* For recvmsg(). The kernel closes any descriptors past `count`. */
void attachment_expect(union attachment *attachment, struct msghdr *message, size_t count);
/* Afterwards: one of the descriptors that came, or -1. */
int attachment_at(const union attachment *attachment, size_t index);
