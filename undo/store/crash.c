/* The time at which a killed run ended. */
#include "undo/store/crash.h"

#include <fcntl.h>

#include "base/clock.h"

enum {
    PATIENCE_MILLISECONDS = 5000
};

static int open_folder(const char *run_folder)
{
    return run_folder ? open(run_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int crash_guard(const char *run_folder)
{
    int fd = open_folder(run_folder);

    if (fd >= 0)
        fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    return fd;
}

void crash_mark(int guard)
{
    struct timespec now[2] = {{.tv_nsec = UTIME_OMIT}};

    clock_gettime(CLOCK_REALTIME, &now[1]);
    utimensat(guard, UNDO_FOLDER "/" JOURNAL_NAME, now, AT_SYMLINK_NOFOLLOW);
}

void crash_await_keeper(const char *run_folder)
{
    AUTO_CLOSE int fd = open_folder(run_folder);
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    for (struct flock lock = {.l_type = F_WRLCK};
         fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
         clock_milliseconds() < deadline;
         lock = (struct flock){.l_type = F_WRLCK})
        usleep(1000);
}

int64_t crash_time_us(const struct journal *journal)
{
    struct stat status;

    return fstat(journal->fd, &status) < 0
               ? 1
               : state_time_us(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}
