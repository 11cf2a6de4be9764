/* The short way to a file. */
#include "supervisor/resolve/direct.h"

#include <fcntl.h>
#include <limits.h>

#include "base/caseless.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/root_links.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/features.h"

/* Opening a FIFO or a device has effects, so the type must be known first or be insisted on. */
static bool guess_type(struct resolved_path *resolved, int flags)
{
    resolved->presumed = flags & O_DIRECTORY || features.open_regular ||
                         lstat(resolved->name, &resolved->status) < 0;
    if (resolved->presumed)
        resolved->status.st_mode = flags & O_DIRECTORY ? S_IFDIR : S_IFREG;
    return resolved_is(resolved, S_IFREG) || resolved_is(resolved, S_IFDIR);
}

/* Returns the path that is left to open: `text`, or `followed`. */
static const char *pass_root_link(const struct file_space *files, const char *text,
                                  char followed[PATH_MAX])
{
    if (!root_link_follow(files, text + 1, followed) || strstr(followed, ".."))
        return text;
    path_normalize(followed);
    return followed;
}

bool direct_guess(const struct file_space *files, struct thread *thread, const struct route *route,
                  int flags, struct resolved_path *resolved)
{
    size_t length = strlen(route->text);
    char text[PATH_MAX], followed[PATH_MAX];

    if (views_exist(files->views) || length == 0 || route->resolve ||
        strchr("/.", route->text[length - 1]) || strstr(route->text, ".."))
        return false;

    /* The start may be out of date at once, but that only changes which path is judged and used. */
    ssize_t start = route->text[0] == '/' ? 0 : descriptor_path(thread, route->directory, text);
    if (start < 0 || (size_t)start + length + 1 >= sizeof text)
        return false;
    text[start] = '/';
    memcpy(text + start + 1, route->text, length + 1);
    path_normalize(text);

    const char *path = pass_root_link(files, text, followed);
    if (path_beneath(path, "/proc") || path_beneath(path, "/dev") || caseless_may_be_short(path) ||
        temp_holds(files->temp, path) || cache_of(files->caches, path))
        return false;

    if (path != text)
        string_list_add(&resolved->aliases, text);
    buffer_add_text(&resolved->path, path);
    resolved->name = must_copy(path);
    resolved->parent = AT_FDCWD;
    return guess_type(resolved, flags);
}

bool direct_confirm(struct resolved_path *resolved, int fd)
{
    mode_t guessed = resolved->status.st_mode & S_IFMT;

    return (!resolved->presumed || fstat(fd, &resolved->status) == 0) &&
           resolved_is(resolved, guessed) && !procfs_holds(fd, &resolved->status);
}
