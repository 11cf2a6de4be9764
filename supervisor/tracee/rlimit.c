/* Reads the rlimits of a thread. */
#include "supervisor/tracee/rlimit.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/tracee/identity.h"

enum {
    LABEL_WIDTH = 26
};

/* The file has a heading, and then a line for each resource in order of number. */
static int read_from_proc(pid_t tid, __rlimit_resource_t resource, rlim_t *out)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/limits", tid);

    int result = file_read(AT_FDCWD, path, &text);
    if (result < 0)
        return result;

    const char *line = strchr(buffer_text(&text), '\n');
    for (unsigned i = 0; line && i < resource; i++)
        line = strchr(line + 1, '\n');
    if (!line || strlen(++line) <= LABEL_WIDTH)
        return -ESRCH;
    line += LABEL_WIDTH;
    *out = text_after(line, "unlimited") ? RLIM_INFINITY : strtoull(line, NULL, 10);
    return 0;
}

/* For another user's thread prlimit() takes CAP_SYS_RESOURCE, which the supervisor has given up. */
int rlimit_read(pid_t tid, __rlimit_resource_t resource, rlim_t *out)
{
    AS_SUPERVISOR;
    struct rlimit bounds;

    if (prlimit(tid, resource, NULL, &bounds) < 0)
        return read_from_proc(tid, resource, out);
    *out = bounds.rlim_cur;
    return 0;
}

size_t rlimit_share_of_descriptors(size_t shares)
{
    struct rlimit descriptors = {0};

    getrlimit(RLIMIT_NOFILE, &descriptors);
    return descriptors.rlim_cur / shares;
}
