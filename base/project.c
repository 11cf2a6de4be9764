/* Which project a workspace belongs to. */
#include "base/project.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"

/* Anybody can put a marker in /tmp, and would then choose the project of all that lies there. */
static bool is_marked(const char *folder, const char *marker)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, marker);
    struct stat status;

    return lstat(path, &status) == 0 && stat(folder, &status) == 0 && !(status.st_mode & S_ISVTX);
}

static char *nearest_with(const char *workspace, const char *home, const char *marker)
{
    AUTO_FREE char *folder = must_copy(workspace);

    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        if (!folder[1] || (home && path_beneath(home, folder)))
            break;
        if (is_marked(folder, marker))
            return take_pointer(&folder);
    }
    return NULL;
}

char *project_of(const char *workspace)
{
    AUTO_FREE char *named_home = home_folder();
    AUTO_FREE char *home = named_home ? realpath(named_home, NULL) : NULL;

    return nearest_with(workspace, home, PROJECT_RULES_NAME)
               ?: nearest_with(workspace, home, ".git") ?: must_copy(workspace);
}
