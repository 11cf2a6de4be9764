/* The formats of masked files. helpers/secrets/listing.c has the syntax of each. */
#include "rules/masks.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"

#define FORMAT_ENV "env"
#define FORMAT_VALUES "values"

/* The first whose pattern fits the name is the file's. */
static const struct {
    const char *name, *files;
} formats[] = {
    {FORMAT_ENV, "@(.env|.env[._~-]*|*.env)"},
    {"npm", "?(*.)npmrc"},
    {"yarn", "?(.)yarnrc"},
    {"yaml", "?(.)yarnrc.yml"},
    {"ini", "@(pip.conf|pip.ini|.pypirc)"},
    {"toml", "@(uv|config|credentials|?(.)bunfig).toml"},
    {MASK_FORMAT_GIT, "@(config|config.worktree|*gitconfig*)"},
    {"properties", "gradle.properties"},
    {"curl", "?(.)curlrc"},
    {"wget", "?(.)wgetrc"},
    {"netrc", "?([._])netrc"},
    {"xml", "settings.xml"},
    {"nuget", "nuget.config"},
    {"bazel", "?(*.)bazelrc"},
    {"ssh", ""},
    {"shell", ".envrc"},
    {"script", "*.gradle?(.kts)"},
    {"gh", ""},
    {"logins", ""},
    {"claude", ""},
    {"codex", ""},
    {MASK_FORMAT_BLANK, ""},
    {FORMAT_VALUES, ""},
};

int mask_format_check(const char *name, struct error *error)
{
    AUTO_BUFFER struct buffer list = {0};

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_equal(name, formats[i].name))
            return 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        buffer_format(&list, "%s%s", i ? ", " : "", formats[i].name);
    return error_set(error, EINVAL, "unknown format '%.60s'; use one of %s", name, list.data);
}

const char *mask_format_by_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (fnmatch(formats[i].files, path_base_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return formats[i].name;
    return NULL;
}

const char *mask_format_of_credentials(const char *path, struct error *error)
{
    static const struct {
        const char *name, *paths;
    } known[] = {
        {"logins", "*@(git-credentials|/git/credentials)"},
        {"toml", "*cargo/@(config|credentials)"},
        {"npm", "*/pnpm/rc"},
        {"gh", "*/hosts.yml"},
        {"claude", "*/.credentials.json"},
        {"codex", "*/auth.json"},
    };
    const char *format = mask_format_by_name(path) ?: "";

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (fnmatch(known[i].paths, path, FNM_EXTMATCH) == 0)
            return known[i].name;
    if (fnmatch("@(env|npm|yarn|yaml|ini|toml|netrc|git)", format, FNM_EXTMATCH) == 0 &&
        (!text_equal(path_base_name(path), "config") || strstr(path, "git/")))
        return format;
    error_format(error,
                 "the format of %.200s is unknown; credentials are bound in .env, .npmrc, .netrc, "
                 ".git-credentials, the settings of git, Yarn, pip and cargo, gh's hosts.yml, and "
                 "the logins of Claude Code and Codex",
                 path);
    return NULL;
}

bool mask_format_is_oauth(const char *format)
{
    return text_equal(format, "claude") || text_equal(format, "codex");
}

/* The pattern comes first, as it names a link where the path is what that leads to. */
const char *mask_format(const struct statement *mask, const char *path)
{
    const char *format =
        mask->variable ?: mask_format_by_name(mask->pattern) ?: mask_format_by_name(path);
    /* Other tools have a "config" too, whose secrets git's rules would not know. */
    bool is_doubtful =
        !mask->variable && text_equal(path_base_name(path), "config") && !strstr(path, "git/");

    return format && !is_doubtful ? format : FORMAT_VALUES;
}

const char *mask_format_at(const struct policy *policy, const char *path)
{
    const struct statement *mask =
        policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).cover.mask;

    return mask ? mask_format(mask, path) : NULL;
}

bool mask_format_hides_all(const char *format)
{
    return text_equal(format, FORMAT_ENV) || text_equal(format, FORMAT_VALUES);
}

bool mask_format_bars_removal(const char *format)
{
    return mask_format_hides_all(format) || text_equal(format, MASK_FORMAT_BLANK);
}
