/* The time at which a killed run ended. */
#include "undo/store/crash.h"

#include <fcntl.h>
#include <time.h>

int crash_guard(const char *run_folder)
{
    int fd = run_folder ? open(run_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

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
