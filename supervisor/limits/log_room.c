/* How far the log may grow. */
#include "supervisor/limits/log_room.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/disk.h"
#include "supervisor/limits/usage.h"

enum {
    CLOSING_BYTES = 4 << 10, /* a record for every limit, and the end */
    /* The run stops this much earlier, so that no ordinary call is performed and then left out. */
    CALL_BYTES = 2 << 10,
    /* How much the log grows between two looks at its disk. */
    SHORTEST_STRETCH = 64 << 10,
    LONGEST_STRETCH = 1 << 20,
    /* A twentieth of the disk is left to others, within these bounds. */
    LEAST_LEFT = 512 << 10,
    MOST_LEFT = 1 << 30,
};

static atomic_llong next_check = 2 * SHORTEST_STRETCH;

void log_room_reserve(struct audit_writer *audit)
{
    if (usage_limit(LIMIT_LOG))
        audit_cap(audit, (uint64_t)MAX(usage_limit(LIMIT_LOG) - CLOSING_BYTES, 1));
}

bool log_room_runs_out(struct audit_writer *audit)
{
    int64_t size = (int64_t)audit_size(audit);

    if (size < next_check)
        return false;

    AUTO_CLOSE int fd = open(audit_path(audit), O_PATH | O_CLOEXEC);
    const struct disk disk = disk_measure(fd);
    next_check = size + MAX(MIN(disk.free / 8, LONGEST_STRETCH), SHORTEST_STRETCH);
    return disk.free < MIN(size, MAX(MIN(disk.size / 20, MOST_LEFT), LEAST_LEFT));
}

bool log_room_admits_call(struct audit_writer *audit)
{
    int64_t limit = usage_limit(LIMIT_LOG);

    if (limit && (int64_t)audit_size(audit) + CALL_BYTES + CLOSING_BYTES > limit)
        usage_hit(LIMIT_LOG);
    return !usage_is_halted();
}
