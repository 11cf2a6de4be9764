/* /proc, seen for a caller. */
#include "supervisor/resolve/procfs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/tree.h"

pid_t procfs_owner(const char *path, const char **entry)
{
    const char *rest = text_after(path, "/proc/");
    char *end;

    if (!rest || *rest < '1' || *rest > '9')
        return 0;

    pid_t pid = (pid_t)strtol(rest, &end, 10);
    *entry = end + (*end == '/');
    return pid;
}

bool procfs_is_own(const struct thread *thread, const char *path)
{
    const char *entry;
    pid_t owner = procfs_owner(path, &entry);

    /* "net" is the whole network's, not the process's. */
    return owner && (owner == thread->pid || owner == thread->tid) && !strstr(path, "/net");
}

bool procfs_holds(int near, const struct stat *status)
{
    struct statfs system;

    /* Nothing there takes up any space. */
    return major(status->st_dev) == 0 && status->st_blocks == 0 &&
           (fstatfs(near, &system) < 0 || system.f_type == PROC_SUPER_MAGIC);
}

bool procfs_keep_out(const struct thread *thread, struct resolved_path *resolved, int near)
{
    const char *entry, *path = resolved_text(resolved);

    if (!path_beneath(path, "/proc"))
        return resolved->foreign = procfs_holds(near, &resolved->status);

    pid_t owner = procfs_owner(path, &entry);
    if (!owner || !*entry || owner == thread->pid)
        return resolved->foreign = false;

    AS_SUPERVISOR;
    bool inside = tree_contains(owner) == 1;
    resolved->above = inside && label_reaches(thread->label, owner) != 1;
    return resolved->foreign = !inside || resolved->above;
}

bool procfs_read_self(const struct thread *thread, const char *path, struct buffer *target)
{
    if (text_equal(path, "/proc/self"))
        buffer_format(target, "%d", thread->pid);
    else if (text_equal(path, "/proc/thread-self"))
        buffer_format(target, "%d/task/%d", thread->pid, thread->tid);
    return target->length > 0;
}

bool procfs_link_is_held(const char *path, int object)
{
    const char *folder = strstr(path, "/fd/");

    if (!folder)
        return true;

    AUTO_FREE char *description =
        must_format("%.*s/fdinfo/%s", (int)(folder - path), path, path_base_name(path));
    return descriptor_is_open_on(AT_FDCWD, description, object);
}
