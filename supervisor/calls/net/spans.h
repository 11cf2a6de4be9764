/* The data of a message, where it lies in the caller's memory. */
#pragma once

#include <sys/socket.h>

#include "supervisor/tracee/thread.h"

/* Laid out like struct iovec. */
struct remote_span {
    uint64_t address;
    uint64_t length;
};

struct spans {
    struct remote_span *items;
    size_t count;
    size_t length; /* of them all */
};

void spans_of_one(struct spans *spans, uint64_t address, uint64_t length);
/* Reads the list that a copy of the caller's header points to. */
int spans_read(struct thread *thread, const struct msghdr *header, struct spans *spans);
void spans_clear(struct spans *spans);

int spans_gather(struct thread *thread, const struct spans *spans, size_t offset, char *out,
                 size_t length);
int spans_scatter(struct thread *thread, const struct spans *spans, const char *bytes,
                  size_t length);
