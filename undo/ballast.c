/* Holds room on disks, and lets it go bit by bit. */
#include "undo/ballast.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/disk.h"
#include "base/memory.h"

enum {
    LARGEST_BALLAST = 64 << 20
};

void ballast_add(struct ballast *ballast, int folder, const char *path, int64_t wanted,
                 int64_t least)
{
    int fd = wanted ? openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600) : -1;

    ballast->files = array_grow(ballast->files, ballast->count, sizeof *ballast->files);
    ballast->files[ballast->count++] =
        (struct ballast_file){fd, .wanted = wanted, .least = least, .path = path};
}

static bool shrink(struct ballast_file *file, int64_t size)
{
    if (size >= file->held || ftruncate(file->fd, size) < 0)
        return false;
    file->held = size;
    return true;
}

/* A file system may give less than it calls free, and keep a part of what it has refused. */
static void grow(struct ballast_file *file, int64_t size)
{
    int64_t more = MIN(size - file->held, disk_measure(file->fd).free);
    int result = 0;

    while (more >= getpagesize() && (result = disk_allocate(file->fd, 0, file->held, more)) < 0 &&
           result != -EOPNOTSUPP && ftruncate(file->fd, file->held) == 0)
        more /= 2;
    if (result == -EOPNOTSUPP)
        close_descriptor(&file->fd);
    else if (result == 0 && more >= getpagesize())
        file->held += more;
}

void ballast_adjust(const struct ballast *ballast)
{
    for (struct ballast_file *file = ballast->files; file < ballast->files + ballast->count;
         file++) {
        int64_t size = MIN(file->wanted, LARGEST_BALLAST);

        if (file->fd >= 0 && size > file->held)
            grow(file, size);
        else
            shrink(file, size);
    }
}

const char *ballast_find_lack(const struct ballast *ballast)
{
    for (struct ballast_file *file = ballast->files; file < ballast->files + ballast->count; file++)
        if (file->fd >= 0 && file->held + disk_measure(file->fd).free < file->least)
            return file->path;
    return NULL;
}

bool ballast_give(const struct ballast *ballast, int64_t bytes)
{
    bool any = false;

    for (struct ballast_file *file = ballast->files; file < ballast->files + ballast->count; file++)
        any |= shrink(file, MAX(file->held - bytes, 0));
    return any;
}

void ballast_drop(struct ballast *ballast)
{
    while (ballast->count)
        close_descriptor(&ballast->files[--ballast->count].fd);
    free(take_pointer(&ballast->files));
}
