/* How much room a file system has. */
#include "base/disk.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/error.h"

enum {
    LARGEST_SPARE = 32 << 20,
    LEAST_LEFT = 32 << 10,
};

static int64_t bytes_in(uint64_t blocks, uint64_t block_size)
{
    return blocks > DISK_BOUNDLESS / block_size ? DISK_BOUNDLESS : (int64_t)(blocks * block_size);
}

struct disk disk_measure(int fd)
{
    struct statvfs found;

    if (fstatvfs(fd, &found) < 0 || !found.f_blocks || !found.f_frsize)
        return (struct disk){DISK_BOUNDLESS, DISK_BOUNDLESS, DISK_BOUNDLESS};
    return (struct disk){bytes_in(found.f_blocks, found.f_frsize),
                         bytes_in(found.f_bavail, found.f_frsize),
                         found.f_files ? bytes_in(found.f_favail, 1) : DISK_BOUNDLESS};
}

int64_t disk_spare(const struct disk *disk)
{
    return MIN(disk->size / 16, LARGEST_SPARE);
}

bool disk_can_take(const struct disk *disk, int64_t bytes)
{
    return bytes == 0 || (bytes <= disk->free &&
                          disk->free - bytes >= MIN(disk_spare(disk), LEAST_LEFT + 4 * bytes));
}

int disk_allocate(int fd, int mode, off_t start, off_t length)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)(start + length) > limit.rlim_cur)
        return -EFBIG;
    return or_errno(fallocate(fd, mode, start, length));
}

int64_t disk_weight(const struct stat *status)
{
    return MIN(status->st_size, status->st_blocks * S_BLKSIZE);
}

void disk_add_size(struct buffer *out, uint64_t bytes)
{
    static const char size_units[] = "KMGT";
    const char *unit = size_units;
    double size = (double)bytes / 1024;

    for (; size >= 1024 && unit[1]; unit++)
        size /= 1024;
    buffer_format(out, "%.*f%c", unit != size_units, size, *unit);
}
