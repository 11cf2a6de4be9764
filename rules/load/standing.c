/* The rules that stand in every project: the machine's file, the user's, and SYSGATE_RULES. */
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/loader.h"

#define MACHINE_FOLDER "/etc/sysgate"
#define FILE_NAME "rules.ini"

/* A user who was left with another's HOME, as by su, has no settings there. */
static bool is_in_closed_home(const char *path)
{
    AUTO_FREE char *home = home_folder();

    return home && path_beneath(path, home) && access(home, X_OK) < 0;
}

/* A file that may be there and cannot be read is an error, since its denies would be lost. */
static int read_if_present(struct loader *loader, const char *folder, enum source_role role)
{
    AUTO_FREE char *path = path_join(folder, FILE_NAME);
    size_t source = loader->ruleset->source_count;
    struct stat file;

    loader_add_file(loader, folder);
    if (lstat(path, &file) < 0 && (errno == ENOENT || errno == ENOTDIR || is_in_closed_home(path)))
        return 0;

    int result = loader_read_file(loader, path, path, false);
    if (source < loader->ruleset->source_count)
        loader->ruleset->sources[source].role = role;
    loader->base_yields = true;
    return result;
}

/* Runs that are started without this XDG_CONFIG_HOME, or by that user, read the usual place. */
static void keep_usual_folder(struct loader *loader, const char *home)
{
    AUTO_FREE char *folder = home ? path_join(home, HOME_USUAL_SETTINGS) : NULL;

    if (folder)
        loader_add_file(loader, folder);
}

int loader_read_standing_files(struct loader *loader)
{
    struct ruleset *set = loader->ruleset;
    AUTO_FREE char *folder = home_settings_folder();
    int result = read_if_present(loader, MACHINE_FOLDER, SOURCE_OTHER);

    keep_usual_folder(loader, set->home);
    keep_usual_folder(loader, set->starters_home);
    if (result < 0 || !folder)
        return result;
    set->user_rules = path_join(folder, FILE_NAME);
    return read_if_present(loader, folder, SOURCE_USER);
}

/* An empty value is likely to be a slip, such as "$UNSET", that would drop the user's rules. */
static int read_listed(struct loader *loader, const char *path)
{
    if (!*path)
        return error_set(loader->error, EINVAL,
                         RULES_VARIABLE " has an empty value; give it one, or unset it");
    if (*path != '/')
        return error_set(loader->error, EINVAL,
                         "the path \"%s\" in " RULES_VARIABLE
                         " must be absolute, as it is read in any directory",
                         path);

    int result = loader_read_file(loader, path, path, true);
    return result < 0 ? error_wrap(loader->error, result, RULES_VARIABLE) : 0;
}

int loader_read_variable(struct loader *loader)
{
    const char *value = getenv(RULES_VARIABLE);
    AUTO_FREE char *paths = value ? must_copy(value) : NULL;
    int result = 0;

    for (char *rest = paths; rest && result == 0;)
        result = read_listed(loader, strsep(&rest, ":"));
    return result;
}
