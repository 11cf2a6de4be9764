/*
 * A file that one step links into a temp folder can be written there by a later one, whose part
 * knows nothing of the link. So the name within the scope is remembered for the whole run.
 */
#include <fcntl.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/division_parts.h"
#include "supervisor/tracee/identity.h"

enum {
    MOST_FAR_LINKS = 1 << 17
};

void far_links_note(struct saver *saver, const char *near, const struct stat *status)
{
    struct map *links = saver->division ? &saver->division->far_links : NULL;

    if (!links || !status || links->count == MOST_FAR_LINKS)
        return;

    char **path = map_add(links, &status->st_ino, sizeof(ino_t));
    free(*path);
    *path = must_copy(near);
}

static int pin_near_name(struct saver *saver, const struct stat *status)
{
    HOLD(&saver->mutex);
    char *const *path = map_find(&saver->division->far_links, &status->st_ino, sizeof(ino_t));
    AUTO_REACH struct reach reach = REACH_EMPTY;

    if (!path || saver->finished || saver_item_with_inode(saver, status) ||
        reach_parent(&reach, *path, S_IXUSR) < 0)
        return -ENOENT;
    return open_resolving(reach.fd, path_base_name(*path), O_PATH | O_NOFOLLOW, 0, 0);
}

void far_links_recall(struct saver *saver, const struct intent *intent,
                      const struct resolved_path *far)
{
    if (!saver->division || !resolved_is(far, S_IFREG) || far->status.st_nlink < 2)
        return;

    AS_SUPERVISOR;
    AUTO_RESOLVED_PATH struct resolved_path near = RESOLVED_PATH_EMPTY;
    struct intent own = *intent;
    int pin = pin_near_name(saver, &far->status);

    if (pin < 0 || resolved_adopt(saver->scope.caches, &near, pin) < 0 ||
        !same_file(&near.status, &far->status) || !saver_covers(saver, resolved_text(&near)))
        return;
    own.claims = (struct claims){0};
    saver_conclude(saver, &own, saver_change(saver, &own, &near, false));
}
