/* Reads that Landlock alone judges, and the reports of them. A signal handler may be the caller. */
#include "preload/fast.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/caches.h"
#include "preload/descriptor.h"
#include "preload/machine.h"
#include "preload/protocol.h"
#include "preload/ring.h"
#include "preload/text.h"

static struct ring *_Atomic ring;

/* Asking /proc for a folder's path costs as much as the open itself, so the last one is kept. */
static struct {
    atomic_flag busy;
    struct stat status;
    long length;
    char path[sizeof ring->reports->path];
} known;

static bool is_offered(void)
{
    for (char **variable = __environ; variable && *variable; variable++)
        if (after(*variable, FAST_VARIABLE "="))
            return true;
    return false;
}

/* At load: inside an open, a signal that came meanwhile would not interrupt the wait that follows.
 */
__attribute__((constructor)) static void attach(void)
{
    long fd = is_offered() ? kernel(SYS_openat, AT_FDCWD, (long)RING_PATH, O_RDWR | O_CLOEXEC) : -1;

    if (fd < 0)
        return;

    long address = kernel(SYS_mmap, 0, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    kernel(SYS_close, fd);
    ring = address < 0 ? NULL : (struct ring *)address;
}

/* Renaming a folder changes its ctime. */
static bool is_known(const struct stat *status)
{
    return known.length > 0 && status->st_ino == known.status.st_ino &&
           status->st_dev == known.status.st_dev &&
           status->st_ctim.tv_sec == known.status.st_ctim.tv_sec &&
           status->st_ctim.tv_nsec == known.status.st_ctim.tv_nsec;
}

/* Returns the length of the path, or a negative errno. */
static long describe_folder(int directory, char out[static sizeof known.path])
{
    struct stat status = {0};

    if (directory == AT_FDCWD)
        return kernel(SYS_getcwd, (long)out, sizeof known.path) - 1;
    if (kernel(SYS_fstat, directory, (long)&status) < 0 || atomic_flag_test_and_set(&known.busy))
        return descriptor_path(directory, out, sizeof known.path);
    if (!is_known(&status)) {
        known.length = descriptor_path(directory, known.path, sizeof known.path);
        known.status = status;
    }

    long length = known.length;
    for (long i = 0; i < length; i++)
        out[i] = known.path[i];
    atomic_flag_clear(&known.busy);
    return length;
}

static bool describe(int directory, const char *path, struct fast_read *report)
{
    long length = path[0] == '/' ? 0 : describe_folder(directory, report->path);

    if (length > 0 && length < (long)sizeof report->path)
        report->path[length++] = '/';
    while (length >= 0 && length < (long)sizeof report->path)
        if (!(report->path[length++] = *path++))
            return true;
    return false;
}

static bool report(int directory, const char *path, int error)
{
    uint32_t ticket = ring->tickets++;
    atomic_uchar *state = &ring->states[ticket % RING_SLOTS];
    struct fast_read *report = &ring->reports[ticket % RING_SLOTS];

    if (!atomic_compare_exchange_strong(state, &(unsigned char){SLOT_FREE}, SLOT_CLAIMED))
        return false;
    report->ticket = ticket;
    report->pid = (int32_t)kernel(SYS_getpid, 0);
    report->error = error;

    bool described = describe(directory, path, report);
    *state = described ? SLOT_READY : SLOT_FREE;
    ring->published++;
    return described;
}

bool fast_open(int directory, const char *path, int flags, int *result)
{
    if (!ring)
        return false;

    int fd = (int)kernel(SYS_openat, directory, (long)path, flags | O_NOFOLLOW, FAST_MODE);
    if ((fd >= 0 || fd == -ENOENT) && caches_may_hold(directory, path, false)) {
        if (fd >= 0)
            kernel(SYS_close, fd);
        return false;
    }
    *result = fd;
    if (fd == -EINTR || (fd == -ENOENT && is_system_path(path)))
        return true;
    if (fd < 0)
        return fd == -ENOENT && !after(path, PRELOAD_PATH) && report(directory, path, ENOENT);
    if (report(directory, path, 0))
        return true;
    /* The ring is full or the path too long. Nothing is left out: the supervisor opens it again. */
    kernel(SYS_close, fd);
    return false;
}
