/* Holds room on disks, and lets it go bit by bit. */
#include "undo/ballast.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/disk.h"
#include "base/memory.h"

enum {
    LARGEST_BALLAST = 64 << 20
};

static int64_t largest_file(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_FSIZE, &limit);
    return (int64_t)MIN(limit.rlim_cur, LARGEST_BALLAST) / getpagesize() * getpagesize();
}

static int64_t capacity(const struct ballast_disk *disk)
{
    return MIN(disk->file_count * disk->file_size, LARGEST_BALLAST);
}

void ballast_add(struct ballast *ballast, int folder, const char *path, int64_t wanted,
                 int64_t least)
{
    struct ballast_disk disk = {
        .file_size = largest_file(), .wanted = wanted, .least = least, .path = path};

    while (wanted && disk.file_size && disk.file_count < MOST_BALLAST_FILES &&
           capacity(&disk) < LARGEST_BALLAST) {
        int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

        if (fd < 0)
            break;
        disk.files[disk.file_count++] = fd;
    }
    ballast->disks = array_grow(ballast->disks, ballast->count, sizeof *ballast->disks);
    ballast->disks[ballast->count++] = disk;
}

static void close_files(struct ballast_disk *disk)
{
    while (disk->file_count)
        close(disk->files[--disk->file_count]);
    disk->held = 0;
}

/* The files are filled in order, and emptied from the last. */
static bool shrink(struct ballast_disk *disk, int64_t size)
{
    int64_t before = disk->held;

    while (disk->held > size) {
        int64_t last = (disk->held - 1) / disk->file_size, start = last * disk->file_size;

        if (ftruncate(disk->files[last], MAX(size - start, 0)) < 0)
            break;
        disk->held = MAX(size, start);
    }
    return disk->held < before;
}

/*
 * Returns whether it has filled a file. A file system may give less than it calls free, and keep a
 * part of what it has refused.
 */
static bool grow(struct ballast_disk *disk, int64_t size)
{
    int fd = disk->files[disk->held / disk->file_size];
    int64_t end = disk->held % disk->file_size;
    int64_t more = MIN(size - disk->held, disk->file_size - end), room = disk_measure(fd).free;
    int result = -ENOSPC;

    more = MIN(more, room);
    while (more > 0 && (result = disk_allocate(fd, 0, end, more)) < 0 && result != -EOPNOTSUPP &&
           ftruncate(fd, end) == 0)
        more = more / 2 < getpagesize() ? 0 : more / 2;
    if (result == -EOPNOTSUPP)
        close_files(disk);
    else if (result == 0)
        disk->held += more;
    return result == 0 && end + more == disk->file_size;
}

void ballast_adjust(const struct ballast *ballast)
{
    for (struct ballast_disk *disk = ballast->disks; disk < ballast->disks + ballast->count;
         disk++) {
        int64_t size = MIN(disk->wanted, capacity(disk));

        shrink(disk, size);
        while (size - disk->held >= getpagesize() && grow(disk, size))
            continue;
    }
}

const char *ballast_find_lack(const struct ballast *ballast)
{
    for (struct ballast_disk *disk = ballast->disks; disk < ballast->disks + ballast->count; disk++)
        if (disk->file_count && disk->held + disk_measure(disk->files[0]).free < disk->least)
            return disk->path;
    return NULL;
}

bool ballast_give(const struct ballast *ballast, int64_t bytes)
{
    bool any = false;

    for (struct ballast_disk *disk = ballast->disks; disk < ballast->disks + ballast->count; disk++)
        any |= shrink(disk, MAX(disk->held - bytes, 0));
    return any;
}

void ballast_drop(struct ballast *ballast)
{
    while (ballast->count)
        close_files(&ballast->disks[--ballast->count]);
    free(take_pointer(&ballast->disks));
}
