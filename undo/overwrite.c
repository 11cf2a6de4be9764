/* Puts saved bytes back into a file that must stay the same file. */
#include "undo/overwrite.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "undo/store/content.h"

enum {
    BLOCK = 64 << 10
};

/* Where a block is never written twice, all the new ones need room beside the old. */
static bool writes_in_place(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == TMPFS_MAGIC);
}

static int take_room(int from, const struct stat *wanted, int to, const struct stat *present)
{
    int64_t reused = writes_in_place(to) ? present->st_blocks * S_BLKSIZE : 0;

    if (disk_measure(to).free < disk_weight(wanted) - reused)
        return -ENOSPC;
    for (struct range data = {0}; data.end < wanted->st_size;) {
        data = content_data_from(from, data.end, wanted->st_size);

        int result = data.start < data.end
                         ? disk_allocate(to, FALLOC_FL_KEEP_SIZE, data.start, data.end - data.start)
                         : 0;
        if (result < 0 && result != -EOPNOTSUPP) {
            /* That gives back what was taken past the end. */
            if (ftruncate(to, present->st_size) == 0)
                futimens(to, (struct timespec[]){present->st_atim, present->st_mtim});
            return result;
        }
    }
    return 0;
}

static int clear_range(int fd, struct range range)
{
    if (range.start >= range.end || fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                              range.start, range.end - range.start) == 0)
        return 0;

    AUTO_FREE char *zeros = must_allocate(1, BLOCK);
    while (range.start < range.end) {
        ssize_t written =
            pwrite(fd, zeros, (size_t)MIN(range.end - range.start, BLOCK), range.start);

        if (written <= 0)
            return negative_errno();
        range.start += written;
    }
    return 0;
}

static int write_over(int from, off_t size, int to, off_t old_size)
{
    int result = 0;

    for (off_t at = 0; result == 0 && at < size;) {
        const struct range data = content_data_from(from, at, size);

        result = clear_range(to, (struct range){at, MIN(data.start, old_size)});
        if (result == 0)
            result = content_copy_range(from, to, data);
        at = data.end;
    }
    return result < 0 ? result : or_errno(ftruncate(to, size));
}

int content_overwrite(int from, int to)
{
    struct stat wanted, present;
    sigset_t all, before;

    if (fstat(from, &wanted) < 0 || fstat(to, &present) < 0)
        return negative_errno();

    /* Half-way, the file is neither the old one nor the new. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int result = 0;
    if (ioctl(to, FICLONE, from) == 0)
        result = or_errno(ftruncate(to, wanted.st_size));
    else if ((result = take_room(from, &wanted, to, &present)) == 0)
        result = write_over(from, wanted.st_size, to, present.st_size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
