/* The room that is kept for a full disk. */
#include "audit/reserve.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/disk.h"
#include "base/home.h"
#include "base/memory.h"

enum {
    LARGEST_RESERVE = 1 << 20,
    PORTIONS = 16,
    URGENT_PORTIONS = 8,
};

static int open_reserve(int flags, struct stat *status)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *path = state ? must_format("%s/reserve", state) : NULL;
    AUTO_CLOSE int fd =
        path ? open(path, flags | O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600) : -1;

    return fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) ? take_descriptor(&fd)
                                                                         : -1;
}

static off_t full_size(const struct disk *disk)
{
    return MIN(disk_spare(disk) / 2, LARGEST_RESERVE);
}

void reserve_fill(void)
{
    struct stat status;
    AUTO_CLOSE int fd = open_reserve(O_CREAT, &status);

    if (fd < 0 || status.st_size >= LARGEST_RESERVE)
        return;

    const struct disk disk = disk_measure(fd);
    /* The supervisor has whatever umask its last caller had. */
    fchmod(fd, 0600);
    if (status.st_size < full_size(&disk) && disk.free > 4 * full_size(&disk))
        disk_allocate(fd, 0, 0, full_size(&disk));
}

bool reserve_draw(int fd, bool urgent)
{
    struct stat own, other;
    AUTO_CLOSE int reserve = open_reserve(0, &own);

    if (reserve < 0 || fstat(fd, &other) < 0 || own.st_dev != other.st_dev)
        return false;

    const struct disk disk = disk_measure(reserve);
    off_t portion = roundup(full_size(&disk) / PORTIONS + 1, own.st_blksize);
    off_t kept = urgent ? 0 : full_size(&disk) / PORTIONS * URGENT_PORTIONS;
    return own.st_size > kept && ftruncate(reserve, MAX(own.st_size - portion, 0)) == 0;
}

int64_t reserve_size(void)
{
    struct stat status;
    AUTO_CLOSE int fd = open_reserve(0, &status);

    return fd < 0 ? 0 : status.st_size;
}

void reserve_spend(void)
{
    struct stat status;
    int fd = open_reserve(O_TRUNC, &status);

    close_descriptor(&fd);
}
