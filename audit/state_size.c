/* Notices when the state folder has grown large. */
#include "audit/state_size.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/disk.h"
#include "base/folder.h"
#include "base/home.h"
#include "base/memory.h"

#define LARGE (INT64_C(5) << 30)

enum {
    LEAST_ADDED = 1 << 20,
    LEAST_CHANGE = 64 << 20, /* in the disk's use, that is worth acting on */
    SECONDS_A_DAY = 24 * 60 * 60,
};

/* The file "size" holds these three numbers. It is only a hint, and may be lost or damaged. */
struct measurement {
    int64_t bytes;
    int64_t disk_used; /* at that time, or at its lowest since */
    int64_t reported;  /* in seconds since 1970 */
};

static int64_t take_number(char **text)
{
    int64_t number = strtoll(*text, text, 10);

    return number < -DISK_BOUNDLESS || number > DISK_BOUNDLESS ? 0 : number;
}

/* Returns the file, locked. If another run has it, that one will do the work. */
static int open_measurement(const char *state, struct measurement *out)
{
    AUTO_FREE char *path = state ? must_format("%s/size", state) : NULL;
    AUTO_CLOSE int fd =
        path ? open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600) : -1;
    char text[80] = "", *rest = text;
    ssize_t length =
        fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -1 : read(fd, text, sizeof text - 1);

    if (length < 0)
        return -1;
    /* The supervisor has whatever umask its last caller had. */
    if (length == 0)
        fchmod(fd, 0600);
    out->bytes = take_number(&rest);
    out->disk_used = take_number(&rest);
    out->reported = take_number(&rest);
    return take_descriptor(&fd);
}

static bool store(int fd, const struct measurement *last)
{
    AUTO_FREE char *text = must_format("%20" PRId64 " %20" PRId64 " %20" PRId64 "\n", last->bytes,
                                       last->disk_used, last->reported);

    return pwrite(fd, text, strlen(text), 0) > 0;
}

uint64_t state_size_to_report(void)
{
    AUTO_FREE char *state = home_state_folder();
    struct measurement last;
    AUTO_CLOSE int fd = open_measurement(state, &last);
    int64_t now = time(NULL);

    if (fd < 0 || (last.reported <= now && now - last.reported < SECONDS_A_DAY))
        return 0;

    const struct disk disk = disk_measure(fd);
    int64_t used = disk.size - disk.free, growth = used - last.disk_used;
    bool may_be_large =
        last.bytes > LARGE || (growth >= LEAST_CHANGE && last.bytes + growth > LARGE);
    if (!may_be_large && growth > -LEAST_CHANGE)
        return 0;

    /* Stored first: on a disk that cannot take the result, every run would measure again. */
    last.disk_used = used;
    if (!store(fd, &last) || !may_be_large)
        return 0;

    uint64_t bytes = 0;
    folder_measure(state, &bytes);
    store(fd, &(struct measurement){(int64_t)bytes, used, bytes > LARGE ? now : 0});
    return bytes > LARGE ? bytes : 0;
}

void state_size_add(int64_t bytes)
{
    if (bytes < LEAST_ADDED)
        return;

    AUTO_FREE char *state = home_state_folder();
    struct measurement last;
    AUTO_CLOSE int fd = open_measurement(state, &last);

    if (fd >= 0) {
        last.bytes += bytes;
        store(fd, &last);
    }
}
