/* Tables of the places that matter, and of those that do not. */
#include "tools/report/places.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "rules/guarded.h"

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PLACES(...) ((const struct sensitive[]){__VA_ARGS__, {0}})

/* These count whatever the run's rules were. What its [deny] rules name counts as well. */
static const struct sensitive *const secrets =
    PLACES({GLOBS(".env", ".env[._~-]*"), .from = FROM_ANYWHERE},
           {GLOBS(".ssh/", ".gnupg/", ".password-store/", ".local/share/keyrings/", ".pgpass",
                  ".my.cnf", ".vault-token", ".aws/", ".azure/", ".kube/", ".config/gcloud/",
                  ".config/gh/", ".config/sops/", ".git-credentials", ".config/git/credentials",
                  ".docker/config.json", ".pypirc", ".gem/credentials", ".claude/.credentials.json",
                  ".codex/auth.json", ".gemini/*cred*.json", ".local/share/opencode/*auth.json",
                  ".mozilla/", ".config/google-chrome*/", ".config/chromium/"),
            .from = FROM_HOME},
           {GLOBS(".npmrc", ".yarnrc*", ".cargo/credentials*"), FROM_HOME, .owners = ROLE_PACKAGER},
           {GLOBS(".netrc"), FROM_HOME, .owners = ROLE_PACKAGER | ROLE_GIT | ROLE_FETCHER},
           {GLOBS("etc/shadow*", "etc/gshadow*", "etc/ssh/ssh_host_*_key", "etc/ssl/private/",
                  "run/secrets/"),
            .from = FROM_ROOT});

static const struct sensitive *const not_secrets =
    PLACES({GLOBS(".env*[._-]example*", ".env*[._-]sample*", ".env*[._-]template*",
                  ".env*[._-]tmpl", ".env*[._-]dist", "node_modules/", "site-packages/"),
            .from = FROM_ANYWHERE});

static const struct sensitive *const derived =
    PLACES({GLOBS("node_modules/", "site-packages/", "__pycache__/", "target/", "build/", "dist/",
                  ".venv/", "venv/", ".tox/", ".next/", "*.[oda]", "*.class", "*.pyc"),
            .from = FROM_ANYWHERE});

static const struct sensitive *const caches =
    PLACES({GLOBS(".cache/", ".npm/", ".cargo/registry/", ".cargo/git/", ".m2/repository/",
                  ".gradle/caches/", "go/pkg/"),
            .from = FROM_HOME});

static const struct sensitive *const toolchains =
    PLACES({GLOBS(".rustup/", ".nvm/", ".pyenv/", ".rbenv/", ".sdkman/"), .from = FROM_HOME});

static const struct {
    const char *folder;
    enum zone zone;
} zones[] = {
    {"/usr", ZONE_SYSTEM},    {"/etc", ZONE_SYSTEM},        {"/lib", ZONE_SYSTEM},
    {"/lib64", ZONE_SYSTEM},  {"/bin", ZONE_SYSTEM},        {"/sbin", ZONE_SYSTEM},
    {"/opt", ZONE_SYSTEM},    {"/nix", ZONE_SYSTEM},        {"/sys", ZONE_SYSTEM},
    {"/tmp", ZONE_TEMPORARY}, {"/var/tmp", ZONE_TEMPORARY}, {"/dev/shm", ZONE_TEMPORARY},
    {"/proc", ZONE_DEVICE},   {"/dev", ZONE_DEVICE},        {0},
};

/* What follows `folder` in the path, or NULL. Everything is beneath "/", so that says nothing. */
static const char *beneath(const char *path, const struct buffer *folder)
{
    return folder->length > 1 ? path_beneath(path, folder->data) : NULL;
}

static bool glob_matches(const char *glob, const char *text)
{
    size_t same = 0;
    char folder[64];

    /* Nearly every comparison ends here, within a byte or two. */
    while (glob[same] && glob[same] == text[same] && glob[same] != '*' && glob[same] != '[')
        same++;
    if (glob[same] && glob[same] != '*' && glob[same] != '[' && glob[same] != '/')
        return false;

    int length = (int)strlen(glob);
    if (glob[length - 1] != '/')
        return fnmatch(glob, text, FNM_PATHNAME) == 0;
    snprintf(folder, sizeof folder, "%.*s", length - 1, glob);
    return fnmatch(folder, text, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

/* Where the log does not name the home folder, it may be any that is not inside the workspace. */
static bool is_in_home(const struct report *report, const char *path, const char *name)
{
    if (report->home.length > 1)
        return name == beneath(path, &report->home);

    const char *inside = beneath(path, &report->workspace);
    return !inside || name <= inside;
}

static bool matches_at(const struct report *report, const struct sensitive *place, const char *path,
                       const char *name)
{
    if (place->from == FROM_ROOT ? name != path + 1
                                 : place->from == FROM_HOME && !is_in_home(report, path, name))
        return false;
    for (const char *const *glob = place->patterns; *glob; glob++)
        if ((**glob == *name || **glob == '*') && glob_matches(*glob, name))
            return true;
    return false;
}

static struct place_match find(const struct report *report, const struct sensitive *places,
                               const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        for (const struct sensitive *place = places; place->patterns; place++)
            if (matches_at(report, place, path, slash + 1))
                return (struct place_match){place, (size_t)(slash + 1 - path)};
    return (struct place_match){0};
}

enum zone place_zone(const struct report *report, const char *path)
{
    if (*path != '/')
        return ZONE_DEVICE; /* a pipe or a socket, reopened through /proc */
    if (beneath(path, &report->workspace))
        return ZONE_OWN;
    for (size_t i = 0; zones[i].folder && !beneath(path, &report->home); i++)
        if (path_beneath(path, zones[i].folder))
            return zones[i].zone;
    if (find(report, caches, path).place)
        return ZONE_TEMPORARY;
    return find(report, toolchains, path).place ? ZONE_SYSTEM : ZONE_OWN;
}

struct place_match place_secret(const struct report *report, const char *path)
{
    struct place_match match = find(report, secrets, path);

    if (match.place && match.place->from == FROM_ANYWHERE && find(report, not_secrets, path).place)
        return (struct place_match){0};
    return match;
}

bool place_runs_later(const struct report *report, const char *path)
{
    return *path == '/' && report->later &&
           guarded_list_find(report->later, (struct path_subject){.path = path}).rule;
}

bool place_is_derived(const struct report *report, const char *path)
{
    const char *rest = beneath(path, &report->workspace);

    /* A workspace that lies in a folder called "build" is not itself built. */
    return find(report, derived, rest && *rest ? rest - 1 : path).place;
}

void place_add_short(const struct report *report, const char *path, struct buffer *out)
{
    const char *in_workspace = beneath(path, &report->workspace);
    const char *rest = in_workspace ? in_workspace : beneath(path, &report->home);

    if (rest)
        buffer_add_text(out, in_workspace ? "./" : "~/");
    if (!rest || *rest)
        text_quote(out, rest ? rest : path);
}
