/* The data of a message, where it lies in the caller's memory. */
#include "supervisor/calls/net/spans.h"

#include <limits.h>
#include <sys/param.h>

#include "base/memory.h"
#include "supervisor/tracee/memory.h"

enum {
    LONGEST_TRANSFER = INT_MAX & ~4095 /* the kernel's limit on one call */
};

void spans_of_one(struct spans *spans, uint64_t address, uint64_t length)
{
    *spans = (struct spans){must_allocate(1, sizeof(struct remote_span)), 1,
                            MIN(length, LONGEST_TRANSFER)};
    spans->items[0] = (struct remote_span){address, spans->length};
}

int spans_read(struct thread *thread, const struct msghdr *header, struct spans *spans)
{
    if (header->msg_iovlen > IOV_MAX)
        return -EMSGSIZE;
    *spans = (struct spans){must_allocate(header->msg_iovlen, sizeof(struct remote_span)),
                            header->msg_iovlen, 0};

    int result = memory_read(thread, (uintptr_t)header->msg_iov, spans->items,
                             spans->count * sizeof(struct remote_span));
    for (size_t i = 0; result == 0 && i < spans->count; i++) {
        struct remote_span *span = &spans->items[i];

        if (span->length > SSIZE_MAX)
            return -EINVAL;
        span->length = MIN(span->length, LONGEST_TRANSFER - spans->length);
        spans->length += span->length;
    }
    return result;
}

void spans_clear(struct spans *spans)
{
    free(take_pointer(&spans->items));
}

int spans_gather(struct thread *thread, const struct spans *spans, size_t offset, char *out,
                 size_t length)
{
    for (size_t i = 0; i < spans->count && length > 0; i++) {
        const struct remote_span *span = &spans->items[i];
        size_t skipped = MIN(offset, span->length), taken = MIN(span->length - skipped, length);
        int result = memory_read(thread, span->address + skipped, out, taken);

        if (result < 0)
            return result;
        offset -= skipped;
        out += taken;
        length -= taken;
    }
    return 0;
}

int spans_scatter(struct thread *thread, const struct spans *spans, const char *bytes,
                  size_t length)
{
    for (size_t i = 0; i < spans->count && length > 0; i++) {
        size_t given = MIN(spans->items[i].length, length);
        int result = memory_write(thread, spans->items[i].address, bytes, given);

        if (result < 0)
            return result;
        bytes += given;
        length -= given;
    }
    return 0;
}
