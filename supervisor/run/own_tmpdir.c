/* A TMPDIR of the project's own. */
#include "supervisor/run/own_tmpdir.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/home.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"

enum {
    MOST_ATTEMPTS = 8, /* at a name, since anyone can take one first */
    TAG_LENGTH = 8,    /* short, since a socket's whole path has 107 bytes */
};

static bool may_write(const struct policy *policy, const char *folder, bool foreign)
{
    const struct path_subject subject = {.path = folder, .directory = true, .foreign = foreign};

    return policy_judge_path(policy, KIND_WRITE, &subject).verdict == VERDICT_ALLOW;
}

/* As Python finds it. */
static char *user_name(void)
{
    const char *name = getenv("LOGNAME") ?: getenv("USER");

    return name ? must_copy(name) : home_user_name(getuid());
}

/* Even a folder that a run made counts: the tool will have added to it outside, or will do. */
static bool has_tool_folder(const struct policy *policy, const char *temp)
{
    AUTO_FREE char *number = must_format("%u", getuid());
    AUTO_FREE char *name = user_name();
    const char *const folders[][2] = {
        {"pytest-of-", name},          {"claude-", number},        {"opencode", ""},
        {"v8-compile-cache-", number}, {"node-compile-cache", ""},
    };

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *path = must_format("%s/%s%s", temp, folders[i][0], folders[i][1]);

        if (access(path, F_OK) == 0 && !may_write(policy, path, true))
            return true;
    }
    return false;
}

static char *find_or_make(const struct policy *policy, struct made *made, const char *temp)
{
    for (int attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
        AUTO_FREE char *path =
            must_format("%s/sysgate-%.*s%d", temp, TAG_LENGTH, made_project_tag(made), attempt);
        struct birth birth;

        if (!may_write(policy, path, false))
            break;

        bool is_new = mkdir(path, 0700) == 0;
        if (made_identify(AT_FDCWD, path, &birth) < 0)
            break;
        if (is_new)
            made_add(made, &birth);
        if (S_ISDIR(birth.mode) && made_holds(made, &birth))
            return take_pointer(&path);
    }
    return NULL;
}

static bool is_rewritten(const struct views *views, const char *temp)
{
    size_t count;
    const struct view *all = views_all(views, &count);

    for (size_t i = 0; i < count; i++)
        if (path_beneath(temp, all[i].from))
            return true;
    return false;
}

/* Whoever has let the run reach their own tmux server means it to be found. */
static bool has_tmux_folder(const struct policy *policy, const char *temp)
{
    AUTO_FREE char *folder = must_format("%s/tmux-%u", temp, getuid());
    AUTO_FREE char *socket = must_format("%s/default", folder);
    const struct endpoint server = {.type = ENDPOINT_UNIX, .name = socket};

    return access(folder, F_OK) == 0 && !may_write(policy, folder, true) &&
           policy_judge_endpoint(policy, KIND_CONNECT, &server, false).verdict != VERDICT_ALLOW;
}

void own_tmpdir_provide(const struct gate *gate, struct environment *environment)
{
    static const struct {
        const char *name;
        bool (*is_needed)(const struct policy *policy, const char *temp);
    } variables[] = {{"TMPDIR", has_tool_folder}, {"TMUX_TMPDIR", has_tmux_folder}};
    const struct policy *policy = gate->policy;

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = variables[i].name, *temp = environment_get(environment, name) ?: "/tmp";

        if (*temp != '/' || ruleset_setting(gate->ruleset, name) ||
            !variables[i].is_needed(policy, temp))
            continue;

        AUTO_FREE char *real = realpath(temp, NULL);
        AUTO_FREE char *own =
            real && temp_holds(gate->files.temp, real) && !is_rewritten(gate->files.views, real)
                ? find_or_make(policy, gate->files.temp->made, real)
                : NULL;
        if (own)
            environment_set(environment, name, own);
    }
}
