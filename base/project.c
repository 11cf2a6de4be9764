/* Which project a workspace belongs to. */
#include "base/project.h"

#include <sys/stat.h>

#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"

/* Anybody can put a marker in /tmp, and would then choose the project of all that lies there. */
static bool is_marked(const char *folder, const char *marker, bool by_folder_too)
{
    AUTO_FREE char *path = path_join(folder, marker);
    struct stat status;

    return lstat(path, &status) == 0 && (by_folder_too || !S_ISDIR(status.st_mode)) &&
           stat(folder, &status) == 0 && !(status.st_mode & S_ISVTX);
}

const char *project_work_tree_of(const struct project *project, const char *folder)
{
    FOR_EACH_STRING(step, &project->way)
        if (path_beneath(folder, step) && is_marked(step, ".git", true))
            return step;
    return NULL;
}

static const char *nearest_with_rules(const struct project *project)
{
    FOR_EACH_STRING(step, &project->way)
        if (is_marked(step, PROJECT_RULES_NAME, false))
            return step;
    return NULL;
}

void project_find(struct project *project, const char *workspace)
{
    AUTO_FREE char *named_home = home_folder();
    AUTO_FREE char *home = named_home ? realpath(named_home, NULL) : NULL;
    AUTO_FREE char *folder = must_copy(workspace);

    *project = (struct project){0};
    do {
        string_list_add(&project->way, folder);
        *strrchr(folder, '/') = '\0';
    } while (*folder && !(home && path_beneath(home, folder)));
    project->work_tree = project_work_tree_of(project, workspace);
    project->folder = nearest_with_rules(project) ?: project->work_tree ?: project->way.data;
}

void project_free(struct project *project)
{
    buffer_free(&project->way);
}

char *project_of(const char *workspace)
{
    AUTO_PROJECT struct project project;

    project_find(&project, workspace);
    return must_copy(project.folder);
}
