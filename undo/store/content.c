/* Copies and compares the bytes of regular files. */
#include "undo/store/content.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "undo/store/progress.h"

enum {
    BLOCK = 64 << 10,
    STRIDE = 8 << 20, /* that is copied before the pace is asked again */
};

struct range content_data_from(int fd, off_t at, off_t size)
{
    if (size - at <= getpagesize())
        return (struct range){at, size};

    off_t start = lseek(fd, at, SEEK_DATA);
    if (start < 0)
        return (struct range){errno == ENXIO ? size : at, size};

    off_t end = lseek(fd, start, SEEK_HOLE);
    return (struct range){MIN(start, size), end > start ? MIN(end, size) : size};
}

int content_copy_range(int from, int to, struct range range)
{
    if (range.start > 0 && lseek(to, range.start, SEEK_SET) < 0)
        return negative_errno();
    while (range.start < range.end) {
        off_t length = MIN(range.end - range.start, STRIDE);
        long sent = pace_allows(length)
                        ? or_errno_long(sendfile(to, from, &range.start, (size_t)length))
                        : -ECANCELED;

        if (sent <= 0 && sent != -EINTR)
            return (int)sent;
    }
    return 0;
}

static int64_t copy(int from, int to, bool sparing)
{
    struct range data = {0};
    struct stat status;

    if (fstat(from, &status) < 0)
        return negative_errno();
    if (ioctl(to, FICLONE, from) == 0)
        return status.st_size;
    if (sparing) {
        const struct disk disk = disk_measure(to);

        if (!disk_can_take(&disk, disk_weight(&status)))
            return -ENOSPC;
    }
    while (data.end < status.st_size) {
        data = content_data_from(from, data.end, status.st_size);

        int result = data.start < data.end ? content_copy_range(from, to, data)
                                           : or_errno(ftruncate(to, data.end));
        if (result < 0)
            return result;
    }
    return or_errno_long(lseek(to, 0, SEEK_END));
}

int64_t content_copy(int from, int to)
{
    return copy(from, to, false);
}

int64_t content_save(int from, int to)
{
    return copy(from, to, true);
}

static bool is_same_range(int a, int b, struct range range, char *blocks)
{
    for (off_t at = range.start; at < range.end; at += BLOCK) {
        ssize_t length = MIN(range.end - at, BLOCK);

        if (!pace_allows(length) || pread(a, blocks, (size_t)length, at) != length ||
            pread(b, blocks + BLOCK, (size_t)length, at) != length ||
            memcmp(blocks, blocks + BLOCK, (size_t)length) != 0)
            return false;
    }
    return true;
}

bool content_starts_alike(int start, int whole, off_t size)
{
    AUTO_FREE char *blocks = must_resize(NULL, 2, BLOCK);

    return is_same_range(start, whole, (struct range){0, size}, blocks);
}

bool content_same(int a, int b)
{
    AUTO_FREE char *blocks = must_resize(NULL, 2, BLOCK);
    struct range in_a = {0}, in_b = {0};
    struct stat status, other;

    if (fstat(a, &status) < 0 || fstat(b, &other) < 0 || status.st_size != other.st_size)
        return false;
    for (off_t at = 0; at < status.st_size;) {
        if (in_a.end <= at)
            in_a = content_data_from(a, at, status.st_size);
        if (in_b.end <= at)
            in_b = content_data_from(b, at, status.st_size);

        const struct range *first = in_a.start <= in_b.start ? &in_a : &in_b;
        if (!is_same_range(a, b, (struct range){MAX(first->start, at), first->end}, blocks))
            return false;
        at = first->end;
    }
    return true;
}

/*
 * The kernel grants a write lease only to a file's sole user. An open that meets the lease raises a
 * signal here, so that is made one which sysgate expects at any time.
 */
bool content_is_unshared(int fd)
{
    return fcntl(fd, F_SETSIG, SIGCHLD) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}
