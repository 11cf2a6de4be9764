/* A caller's memory. */
#include "supervisor/tracee/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/architecture.h"
#include "base/error.h"
#include "supervisor/tracee/features.h"

enum {
    PAGE = 4096, /* or a divisor of the real size, which serves as well */
    FIRST_READ = 256,
    LONGEST_ARGUMENT = 32 * PAGE,
    LONGEST_LIST = 6 << 20,
    KEPT_PAGES = 4,
};

/* A list and its strings mostly lie in a few pages, so the latest that were read are kept. */
struct window {
    size_t reads;
    uint64_t starts[KEPT_PAGES];
    char pages[KEPT_PAGES][PAGE];
};

static ssize_t copy_by_file(const struct thread *thread, uint64_t address, struct iovec local,
                            bool writing)
{
    AUTO_CLOSE int fd = openat(thread->proc, "mem", (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC);

    if (fd < 0)
        return -1;
    return (writing ? pwritev : preadv)(fd, &local, 1, (off_t)(address & ~(uint64_t)POINTER_TAG));
}

static int copy(struct thread *thread, uint64_t address, struct iovec local, bool writing)
{
    AS_SUPERVISOR;
    struct iovec remote = {(void *)address, local.iov_len}; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied;

    if (local.iov_len == 0)
        return 0;
    if (features.vm_access)
        copied =
            (writing ? process_vm_writev : process_vm_readv)(thread->tid, &local, 1, &remote, 1, 0);
    else
        copied = copy_by_file(thread, address, local, writing);

    if (copied < 0 && (errno == EPERM || errno == EACCES)) {
        thread->unreadable = true;
        return -EACCES;
    }
    return copied == (ssize_t)local.iov_len ? 0 : -EFAULT;
}

int memory_read(struct thread *thread, uint64_t address, void *out, size_t length)
{
    int result = copy(thread, address, (struct iovec){out, length}, false);

    /* It was read by thread id, which a dead caller leaves to a stranger. */
    return result == 0 && length && !thread_is_waiting(thread) ? -ESRCH : result;
}

int memory_read_text(struct thread *thread, uint64_t address, size_t size, struct buffer *out)
{
    /* No read crosses into the next page, which need not be mapped. */
    for (size_t done = 0; done < size;) {
        char piece[PAGE];
        size_t length = MIN(PAGE - (address + done) % PAGE, size - done);

        if (done == 0)
            length = MIN(length, FIRST_READ);
        int result = memory_read(thread, address + done, piece, length);
        if (result < 0)
            return result;

        size_t text_length = strnlen(piece, length);
        buffer_add(out, piece, text_length);
        if (text_length < length)
            return 0;
        done += length;
    }
    return -ENAMETOOLONG;
}

/* Returns how many bytes can be read at `*bytes`, at least one. */
static int read_window(struct thread *thread, struct window *window, uint64_t address,
                       const char **bytes)
{
    size_t offset = address % PAGE, kept = MIN(window->reads, KEPT_PAGES), i = 0;

    while (i < kept && window->starts[i] != address - offset)
        i++;
    if (i == kept) {
        i = window->reads++ % KEPT_PAGES;
        window->starts[i] = address - offset;

        int result = copy(thread, address - offset, (struct iovec){window->pages[i], PAGE}, false);
        if (result < 0)
            return result;
    }
    *bytes = window->pages[i] + offset;
    return (int)(PAGE - offset);
}

static int read_argument(struct thread *thread, struct window *window, uint64_t address,
                         struct buffer *out)
{
    for (size_t done = 0; done < LONGEST_ARGUMENT;) {
        const char *bytes;
        int available = read_window(thread, window, address + done, &bytes);
        if (available < 0)
            return available;

        size_t length = strnlen(bytes, (size_t)available);
        bool ends = length < (size_t)available;
        buffer_add(out, bytes, length + ends);
        if (ends)
            return 0;
        done += length;
    }
    return -E2BIG;
}

static int read_list(struct thread *thread, uint64_t address, struct buffer *out)
{
    struct window window;

    window.reads = 0;
    for (int count = 0; address; count++, address += sizeof address) {
        const char *bytes;
        uint64_t string = 0;
        int result = read_window(thread, &window, address, &bytes);

        if (result >= (int)sizeof string)
            memcpy(&string, bytes, sizeof string);
        else if (result > 0)
            result = memory_read(thread, address, &string, sizeof string);
        if (result >= 0 && string)
            result = read_argument(thread, &window, string, out);
        if (result < 0 || !string)
            return result < 0 ? result : count;
        if (out->length + (size_t)count * sizeof address > LONGEST_LIST)
            return -E2BIG;
    }
    return 0;
}

int memory_read_list(struct thread *thread, uint64_t address, struct buffer *out)
{
    size_t before = out->length;
    int result = read_list(thread, address, out);

    /* If the caller still has its id now, it had it for every page. */
    if (thread_is_waiting(thread))
        return result;
    buffer_truncate(out, before);
    return -ESRCH;
}

int memory_read_struct(struct thread *thread, uint64_t address, size_t size, void *out,
                       size_t known)
{
    char bytes[PAGE] = "";

    if (size < known || size > PAGE)
        return size < known ? -EINVAL : -E2BIG;

    int result = memory_read(thread, address, bytes, size);
    if (result < 0)
        return result;
    for (size_t i = known; i < size; i++)
        if (bytes[i])
            return -E2BIG;
    memcpy(out, bytes, known);
    return 0;
}

int memory_write(struct thread *thread, uint64_t address, const void *bytes, size_t length)
{
    if (!thread_is_waiting(thread))
        return -ESRCH;
    return memory_write_stopped(thread, address, bytes, length);
}

int memory_write_stopped(struct thread *thread, uint64_t address, const void *bytes, size_t length)
{
    return copy(thread, address, (struct iovec){(void *)bytes, length}, true);
}
