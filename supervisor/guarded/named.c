/* The paths that git's settings name. */
#include "supervisor/guarded/named.h"

#include "base/array.h"
#include "base/caseless.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/links.h"
#include "supervisor/gate/root_files.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/guarded/version.h"

#define HOOK_NAMES                                                                            \
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "              \
    "prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push " \
    "pre-receive update proc-receive post-receive post-update reference-transaction "         \
    "push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change"

enum {
    MOST_NAMED = 10000,
    DEEPEST_INCLUDE = 10, /* git's own limit */
};

static const struct guarded as_hook = {GUARDED_HOOK, RULE_GIT, HOOK_REASON, 0};
static const struct guarded as_include = {GUARDED_SETTINGS, RULE_GIT, "git's settings include it",
                                          0};
static const struct guarded as_program = {GUARDED_HOOK, RULE_GIT,
                                          "a command in git's settings names it", 0};
/* As with a hook, no clone, package or temp folder is exempt. */
static const struct guarded as_roots = {GUARDED_HOOK, RULE_ROOTS,
                                        "sysgate verifies servers by the roots in it", 0};

void named_free(struct named *named)
{
    for (size_t i = 0; i < named->count; i++) {
        free(named->paths[i].path);
        free(named->paths[i].top);
    }
    free(named->paths);
    free(named->templates);
    map_free(&named->read);
}

static void add_spelling(struct named *named, struct named_path entry)
{
    for (size_t i = 0; i < named->count; i++)
        if (named->paths[i].guarded.reason == entry.guarded.reason &&
            text_equal(named->paths[i].path, entry.path) &&
            text_equal(named->paths[i].top, entry.top))
            return;
    entry.path = must_copy(entry.path);
    entry.top = must_copy(entry.top);
    named->paths = array_grow(named->paths, named->count, sizeof entry);
    named->paths[named->count++] = entry;
}

static char *normal_path(const char *folder, const char *path)
{
    char *full = path_join(path[0] == '/' || !folder ? "/" : folder, path);

    path_normalize(full);
    return full;
}

/* A relative path starts at `top`. In global settings, which have none, it is in every work tree.
 */
static void add(struct named *named, const char *top, const char *path, struct guarded guarded,
                bool covers_beneath)
{
    AUTO_FREE char *full = normal_path(top, path);
    struct named_path entry = {full, path[0] != '/' && !top, (char *)(top ?: named->workspace),
                               covers_beneath, guarded};
    AUTO_LINKS struct links links = {0};
    AUTO_ROUTE struct link_route route = {0};

    if (!entry.anywhere)
        links_follow(&links, full, &route);
    else if (full[1])
        add_spelling(named, entry);
    for (size_t i = 0; i <= route.link_count; i++)
        if ((entry.path = route.spellings[i]) && entry.path[1])
            add_spelling(named, entry);
}

bool husky_is_idle(const char *work_tree)
{
    AUTO_FREE char *hooks = path_join(work_tree, HUSKY_HOOKS);
    AUTO_LINKS struct links links = {0};

    return !links_lie_on(&links, hooks) && folder_has_only(hooks, ".gitignore");
}

static void add_hooks(struct named *named, const char *top, const char *path)
{
    AUTO_FREE char *names = must_copy(HOOK_NAMES);
    AUTO_FREE char *folder = normal_path(top, path);
    bool is_top = path_beneath(top ?: "/", folder);

    /* Where hooks lie among the project's own files, only their names tell them apart. */
    for (char *rest = is_top ? names : NULL; rest;) {
        AUTO_FREE char *hook = path_join(path, strsep(&rest, " "));

        add(named, top, hook, as_hook, false);
    }
    if (!is_top)
        add(named, top, path, as_hook, true);
    /* Husky's hooks run the scripts in the folder above them. */
    if (top && text_equal(path, HUSKY_HOOKS) && !husky_is_idle(top))
        add(named, top, ".husky", as_hook, true);
}

/* A key cannot be split or escaped, so settings without any of these words name nothing. */
static bool may_name_paths(const struct buffer *text)
{
    AUTO_FREE char *words = must_copy("hookspath templatedir include " GIT_COMMAND_NAMES);

    for (char *rest = words; rest;)
        if (strcasestr(buffer_text(text), strsep(&rest, " ")))
            return true;
    return strlen(buffer_text(text)) != text->length;
}

/* A mode is no obstacle to the owner, so what cannot be read is another user's, and not git's. */
static int read_settings(const char *path, struct version *out)
{
    AUTO_FREE char *real = realpath(path, NULL);
    int result = real || errno == EACCES ? version_read_path(real ?: path, out) : 0;

    return result == -EACCES ? 0 : result;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int take_in(struct named *named, const char *top, const char *file, int depth)
{
    AUTO_VERSION struct version settings = {0};
    AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY;
    AUTO_FREE char *folder = parent_of(file);
    AUTO_FREE char *context = must_format("%s\n%s", top ?: "", file);
    int result = read_settings(file, &settings);

    if (result < 0 || !S_ISREG(settings.mode) || !may_name_paths(&settings.bytes))
        return result;

    struct fingerprint print = version_fingerprint(&settings, context, false);
    if (map_find(&named->read, &print, sizeof print))
        return 0;
    result = reader_list_settings(FORMAT_GIT_CONFIG, &settings.bytes, &reply);

    struct file_setting setting;
    for (size_t at = 0; result == 0 && reader_next_setting(&reply, &at, &setting);) {
        const char *in_home = named->home ? text_after(setting.value, "~/") : NULL;
        AUTO_FREE char *path = in_home ? path_join(named->home, in_home) : must_copy(setting.value);
        AUTO_FREE char *beside = path_join(path[0] == '/' ? "/" : folder, path);

        if (named->count > MOST_NAMED)
            return -E2BIG;
        if (setting.role == SETTING_HOOKS && *path)
            add_hooks(named, top, path);
        if (text_equal(setting.key, "init.templatedir") && path[0] == '/' && !top) {
            free(named->templates);
            named->templates = must_copy(path);
        }
        if (setting.role == SETTING_MENTION)
            add(named, top, path, as_program, false);
        if (setting.role == SETTING_INCLUDE)
            add(named, top, beside, as_include, false);
        if (setting.role == SETTING_INCLUDE && depth < DEEPEST_INCLUDE)
            result = take_in(named, top, beside, depth + 1);
    }
    if (result == 0)
        map_add(&named->read, &print, sizeof print);
    return result;
}

int named_add_global(struct named *named)
{
    const struct {
        const char *folder, *name;
    } files[] = {
        {"/etc", "gitconfig"},
        {named->home, ".gitconfig"},
        {named->home, ".config/git/config"},
        {getenv("XDG_CONFIG_HOME"), "git/config"},
        {"/", getenv("GIT_CONFIG_GLOBAL")},
        {"/", getenv("GIT_CONFIG_SYSTEM")},
    };
    int result = 0;

    for (size_t i = 0; result == 0 && i < COUNT_OF(files); i++) {
        AUTO_FREE char *path =
            files[i].folder && files[i].name ? path_join(files[i].folder, files[i].name) : NULL;

        result = path && path[0] == '/' ? take_in(named, NULL, path, 0) : 0;
    }
    return result;
}

void named_add_roots(struct named *named)
{
    AUTO_BUFFER struct buffer paths = {0};

    root_files_to_guard(&paths);
    FOR_EACH_STRING(path, &paths)
        add(named, NULL, path, as_roots, false);
}

int named_add_repository(struct named *named, const char *top, const char *git_folder)
{
    AUTO_FREE char *common = git_common_folder(git_folder);
    AUTO_FREE char *shared = path_join(common, "config");
    AUTO_FREE char *own = path_join(git_folder, "config.worktree");
    int result = take_in(named, top, shared, 0) ?: take_in(named, top, own, 0);

    /* The hooks that receive a push are run in the git folder. */
    return result ?: take_in(named, git_folder, shared, 0) ?: take_in(named, git_folder, own, 0);
}

/* `from` is the slash in the path at which the entry's own path is to start. */
static struct guarded match_at(const struct named_path *entry, const char *path, const char *from,
                               bool is_way)
{
    AUTO_FREE char *placed =
        from > path ? must_format("%.*s%s", (int)(from - path), path, entry->path) : NULL;
    const char *named = placed ?: entry->path, *rest = caseless_beneath(path, named);
    struct guarded guarded = entry->guarded;

    if (rest && (!*rest || entry->covers_beneath ||
                 (guarded.reason == as_roots.reason && root_files_is_hashed(rest)))) {
        guarded.depth = path_depth(named);
        return guarded;
    }
    if (!is_way || !caseless_beneath(named, path) || path_beneath(entry->top, path))
        return (struct guarded){0};
    return (struct guarded){GUARDED_WAY, guarded.rule, guarded.reason, path_depth(path)};
}

/* Cheap, since it is asked at every folder of a path that may have thousands. */
static bool can_start_at(const struct named_path *entry, const char *path, const char *from)
{
    return from == path || caseless_equal(path, from + 1, strcspn(from + 1, "/"), entry->path + 1,
                                          strcspn(entry->path + 1, "/"));
}

struct guarded named_find(const struct named *named, const char *path, bool is_way)
{
    struct guarded way = {0};

    for (const struct named_path *entry = named->paths; entry < named->paths + named->count;
         entry++) {
        for (const char *from = path; from; from = entry->anywhere ? strchr(from + 1, '/') : NULL) {
            if (!can_start_at(entry, path, from))
                continue;

            struct guarded found = match_at(entry, path, from, is_way);
            if (guarded_by_git(&found))
                return found;
            if (found.kind)
                way = found;
        }
    }
    return way;
}
