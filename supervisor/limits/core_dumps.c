/* Keeps a run's memory out of core dumps. */
#include "supervisor/limits/core_dumps.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
    /* Too small for a file, and the one limit at which the kernel starts no piped collector. */
    NO_DUMP = 1
};

static rlim_t limit;
static bool filtered;

/* A socket ignores the limit, and a pipe every limit but one. */
static bool limit_is_enough(void)
{
    AUTO_BUFFER struct buffer pattern = {0};

    if (file_read(AT_FDCWD, "/proc/sys/kernel/core_pattern", &pattern) < 0)
        return false;
    return buffer_text(&pattern)[0] == '|' ? limit == NO_DUMP : buffer_text(&pattern)[0] != '@';
}

/* Only where it is needed, since a debugger's own dumps follow this filter too. */
static int leave_out_all_memory(void)
{
    AUTO_CLOSE int fd = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);

    filtered = true;
    if (fd < 0)
        return errno == ENOENT ? 0 : negative_errno(); /* a kernel that makes no dumps */
    return file_write_all(fd, "0", 1);
}

int core_dumps_prevent(void)
{
    limit = NO_DUMP;
    /* A hard limit of 0 cannot be raised without privilege. */
    while (setrlimit(RLIMIT_CORE, &(struct rlimit){limit, limit}) < 0)
        if (limit-- == 0)
            return negative_errno();
    return limit_is_enough() ? 0 : leave_out_all_memory();
}

rlim_t core_dumps_limit(void)
{
    return limit;
}

bool core_dumps_depend_on(const struct resolved_path *resolved)
{
    struct statfs system;

    return filtered && text_equal(path_base_name(resolved_text(resolved)), "coredump_filter") &&
           (fstatfs(resolved->object >= 0 ? resolved->object : resolved->parent, &system) < 0 ||
            system.f_type == PROC_SUPER_MAGIC);
}
