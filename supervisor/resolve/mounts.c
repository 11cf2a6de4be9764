/* The mounts of the supervisor's own namespace. */
#include "supervisor/resolve/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/mutex.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map ours;
static int table = -1;

uint64_t mount_of(int directory, const char *name)
{
    struct statx status = {0};

    statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
}

static void read_table(void)
{
    AUTO_BUFFER struct buffer text = {0};

    map_free(&ours);
    close_descriptor(&table);
    table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    file_read_all(table, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        uint64_t id = strtoull(line, NULL, 10);

        map_add(&ours, &id, sizeof id);
    }
}

bool mount_is_ours(uint64_t id)
{
    HOLD(&lock);

    if (table < 0 || poll(&(struct pollfd){table, POLLPRI, 0}, 1, 0) != 0)
        read_table();
    return map_find(&ours, &id, sizeof id);
}
