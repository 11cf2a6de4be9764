/* Chooses the workspace: the folder that relative patterns start from. */
#include <sys/stat.h>

#include "base/caseless.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load.h"

static bool holds_home(const char *folder)
{
    AUTO_FREE char *home = home_folder();
    AUTO_FREE char *real_home = home ? realpath(home, NULL) : NULL;

    return text_equal(folder, "/") || (home && caseless_beneath(home, folder)) ||
           (real_home && caseless_beneath(real_home, folder));
}

int workspace_choose(const char *typed, char **out, struct error *error)
{
    AUTO_FREE char *real = typed ? realpath(typed, NULL) : getcwd(NULL, 0);
    struct stat folder;

    if (!real || stat(real, &folder) < 0)
        return error_system(error, negative_errno(), "cannot use %s as the workspace",
                            typed ? typed : "the current directory");
    if (!S_ISDIR(folder.st_mode))
        return error_set(error, ENOTDIR, "the workspace %s is not a directory", real);
    if (!typed && holds_home(real))
        return error_set(error, EINVAL,
                         "the current directory, %s, is HOME or above it, and as the workspace all "
                         "of it would be open; go to a project's folder, or say so with "
                         "--workspace .",
                         real);

    /* The gate puts long names for short ones, so rules must start from those. */
    struct buffer spelled = {0};
    buffer_add_text(&spelled, real);
    caseless_lengthen(&spelled);
    *out = buffer_take(&spelled);
    return 0;
}

char *workspace_rules_path(const char *folder)
{
    return path_join(folder, PROJECT_RULES_NAME);
}

char *rules_draft_path(const char *named)
{
    AUTO_FREE char *real = realpath(named, NULL);
    const char *path = real ? real : named;
    const char *name = path_base_name(path);

    return must_format("%.*s.%s.draft", (int)(name - path), path, name);
}
