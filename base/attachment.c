/* Descriptors that travel with a message. */
#include "base/attachment.h"

#include <string.h>

void attachment_add(union attachment *attachment, struct msghdr *message, const int *fds,
                    size_t count)
{
    if (count == 0)
        return;
    attachment_expect(attachment, message, count);
    attachment->header = (struct cmsghdr){CMSG_LEN(count * sizeof *fds), SOL_SOCKET, SCM_RIGHTS};
    memcpy(attachment->room + CMSG_LEN(0), fds, count * sizeof *fds);
}

/* Not CMSG_SPACE(), whose padding would have room for another descriptor. */
void attachment_expect(union attachment *attachment, struct msghdr *message, size_t count)
{
    memset(attachment, 0, sizeof *attachment);
    message->msg_control = attachment;
    message->msg_controllen = CMSG_LEN(count * sizeof(int));
}

int attachment_at(const union attachment *attachment, size_t index)
{
    int fd = -1;

    if (attachment->header.cmsg_type == SCM_RIGHTS &&
        attachment->header.cmsg_len >= CMSG_LEN((index + 1) * sizeof fd))
        memcpy(&fd, attachment->room + CMSG_LEN(index * sizeof fd), sizeof fd);
    return fd;
}
