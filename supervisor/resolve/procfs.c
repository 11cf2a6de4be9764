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

void procfs_note_holding(const char *link, struct resolved_path *resolved)
{
    const char *folder = strstr(link, "/fd/");
    AUTO_FREE char *description =
        folder ? must_format("%.*s/fdinfo/%s", (int)(folder - link), link, path_base_name(link))
               : NULL;
    int flags = folder ? descriptor_flags_on(AT_FDCWD, description, resolved->object) : O_RDONLY;
    int access = flags & O_ACCMODE;

    resolved->held = flags >= 0;
    resolved->held_unreadable = access != O_RDONLY && access != O_RDWR;
    resolved->held_unwritable = access != O_WRONLY && access != O_RDWR;
}

struct holder_search {
    const struct label *label;
    int object;
    bool found;
};

static void search_process(pid_t pid, const struct lineage *lineage, void *context)
{
    struct holder_search *search = context;

    (void)lineage;
    if (search->found || tree_contains(pid) != 1 || label_reaches(search->label, pid) != 0)
        return;

    AUTO_FREE char *path = must_format("/proc/%d/fdinfo", pid);
    AUTO_CLOSEDIR DIR *folder = opendir(path);
    for (struct dirent *entry; folder && !search->found && (entry = readdir(folder));)
        search->found = *entry->d_name != '.' &&
                        descriptor_is_open_on(dirfd(folder), entry->d_name, search->object);
}

bool procfs_is_open_above(const struct thread *thread, int object)
{
    AS_SUPERVISOR;
    struct holder_search search = {thread->label, object, false};

    return label_rank(thread->label) && (!tree_survey(search_process, &search) || search.found);
}
