/* open-files and file-size, which the kernel holds for each process. */
#include "supervisor/limits/rlimits.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/rlimit.h"

static const struct rlimit_row {
    enum limit limit;
    __rlimit_resource_t resource;
    int error;
} rows[] = {
    {LIMIT_OPEN_FILES, RLIMIT_NOFILE, EMFILE},
    {LIMIT_FILE_SIZE, RLIMIT_FSIZE, EFBIG},
};

int rlimits_apply(uint64_t password)
{
    for (const struct rlimit_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        rlim_t wanted = (rlim_t)usage_limit(row->limit);
        struct rlimit bounds;

        if (!wanted)
            continue;
        if (syscall(SYS_prlimit64, 0, row->resource, NULL, &bounds, 0, password) < 0)
            return negative_errno();
        bounds.rlim_cur = bounds.rlim_max = MIN(wanted, bounds.rlim_max);
        if (syscall(SYS_prlimit64, 0, row->resource, &bounds, NULL, 0, password) < 0)
            return negative_errno();
    }
    return 0;
}

/* If the thread's own bound cannot be read, the run's holds. */
bool rlimits_admit_size(pid_t tid, off_t size)
{
    rlim_t bound =
        usage_limit(LIMIT_FILE_SIZE) ? (rlim_t)usage_limit(LIMIT_FILE_SIZE) : RLIM_INFINITY;

    rlimit_read(tid, RLIMIT_FSIZE, &bound);
    return (rlim_t)size <= bound;
}

/* A program that has set itself a lower bound has not met the run's. */
void rlimits_note_failure(pid_t tid, long result)
{
    for (const struct rlimit_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        rlim_t limit = (rlim_t)usage_limit(row->limit), bound;

        if (limit && result == -row->error &&
            (rlimit_read(tid, row->resource, &bound) < 0 || bound == limit))
            usage_hit(row->limit);
    }
}
