/* The links in the root folder that lead into /usr. */
#include "supervisor/resolve/root_links.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/view.h"

static struct root_name {
    const char *path;
    atomic_bool is_folder; /* should it become a link after all, the walk finds that by steps */
} names[] = {{.path = "/lib"}, {.path = "/lib64"}, {.path = "/bin"}, {.path = "/sbin"}};

static bool replace(const struct file_space *files, struct root_name *name, const char *rest,
                    char out[PATH_MAX])
{
    if (name->is_folder || views_exist(files->views) || cache_of(files->caches, name->path))
        return false;

    ssize_t length = readlink(name->path, out + 1, PATH_MAX - 1);
    if (length < 0 && errno == EINVAL)
        name->is_folder = true;
    if (length <= 0 || 1 + (size_t)length + strlen(rest) >= PATH_MAX)
        return false;
    *out = '/';
    stpcpy(out + 1 + length, rest);
    return true;
}

bool root_link_follow(const struct file_space *files, const char *text, char out[PATH_MAX])
{
    for (struct root_name *name = names; name < names + COUNT_OF(names); name++) {
        const char *rest = *text == name->path[1] ? text_after(text, name->path + 1) : NULL;

        /* As the last component, the link itself may be meant. */
        if (rest && *rest == '/' && rest[strspn(rest, "/")])
            return replace(files, name, rest, out);
    }
    return false;
}
