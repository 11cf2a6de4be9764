/* Whether a version may land with nobody asked: it is no change, it is harmless, or it was
 * committed. */
#include "supervisor/guarded/assess.h"

#include <fnmatch.h>

#include "base/caseless.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/project.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/links.h"
#include "supervisor/gate/gate.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/history.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/named.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/resolve/cache.h"

enum {
    MOST_BEHIND_LINK = 200
};

struct version_trial {
    struct survey *survey;
    const struct policy *policy;
    const struct caches *caches;
    const char *path, *exe;
    enum guarded_kind kind;
    const struct version *version;
    struct version old; /* what is there, or was until the run removed it */
    char *folder;       /* that holds the path */
    struct trusted_commits *commits;
    struct assessment *out;
};

static void trial_free(struct version_trial *trial)
{
    version_free(&trial->old);
    free(trial->folder);
}

/* Git passes over a hook that is not executable, so to make it so is a change. */
static bool runs_as_hook(const struct version_trial *trial, const struct version *version)
{
    return trial->kind == GUARDED_HOOK && version_is_program(version);
}

static enum guarded_kind kind_at(const struct version_trial *trial, const char *path)
{
    const struct survey_query query = {{.path = path}, .is_way = true};
    struct guarded guarded;
    struct error ignored;

    return survey_find(trial->survey, &query, &guarded, &ignored) < 0 ? GUARDED_FILE : guarded.kind;
}

/* Whether the run can change neither the file nor any link on the way, but for a guarded Python. */
static bool is_out_of_reach(const struct version_trial *trial, const char *path)
{
    AUTO_LINKS struct links links = {0};
    AUTO_ROUTE struct link_route route;

    links_follow(&links, path, &route);
    for (size_t i = 0; i <= route.link_count; i++) {
        const struct path_subject subject = {.path = route.spellings[i]};

        if (subject.path ? caches_may_be_led_to(trial->caches, subject.path)
                         : i == route.link_count)
            return false;
        if (subject.path &&
            policy_judge_path(trial->policy, KIND_WRITE, &subject).verdict == VERDICT_ALLOW &&
            !links_out_of_reach(subject.path) && kind_at(trial, subject.path) != GUARDED_VIRTUALENV)
            return false;
    }
    return true;
}

/* A link to an installed Python, or the copy of itself that "venv --copies" makes. */
static bool is_real_python(const struct version_trial *trial, const char *bin,
                           const struct version *version)
{
    const char *origin = S_ISLNK(version->mode) ? buffer_text(&version->bytes) : trial->exe;
    AUTO_FREE char *path = path_join(origin[0] == '/' ? "/" : bin, origin);
    AUTO_VERSION struct version original = {0};

    if (strstr(origin, "..") ||
        fnmatch("@(python|pypy|graalpy)*", path_base_name(path), FNM_EXTMATCH) != 0)
        return false;
    path_normalize(path);
    return is_out_of_reach(trial, path) &&
           (S_ISLNK(version->mode) ||
            (version_read_path(path, &original) == 0 && version_same_content(version, &original)));
}

static bool is_sound_library(const struct version_trial *trial, const char *library)
{
    AUTO_FREE char *beside = path_join(library, "python");

    if (library[0] != '/' || strstr(library, ".."))
        return false;
    path_normalize(beside);
    return is_out_of_reach(trial, beside);
}

/* The pyvenv.cfg is what makes an editor start the interpreter, which may have been there first. */
static bool has_sound_interpreters(const struct version_trial *trial)
{
    AUTO_FREE char *bin = path_join(trial->folder, "bin");
    AUTO_FREE char *real_bin = realpath(bin, NULL);
    AUTO_CLOSEDIR DIR *listing = opendir(bin);

    if (!listing || !real_bin || !text_equal(real_bin, bin))
        return !folder_has(trial->folder, "bin", NULL);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *path = path_join(bin, entry->d_name);
        AUTO_VERSION struct version found = {0};

        if (fnmatch("@(python|pypy)*([0-9.])", entry->d_name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
            (version_read_path(path, &found) < 0 || !is_real_python(trial, bin, &found)))
            return false;
    }
    return true;
}

/* As a submodule's settings have it: the work tree that already leads to this git folder. */
static bool is_own_work_tree(const struct version_trial *trial, const char *named)
{
    bool is_submodule = strstr(trial->folder, "/modules/") && text_after(named, "../");
    AUTO_FREE char *top = is_submodule ? path_without_links(trial->folder, named) : NULL;
    AUTO_FREE char *back = top ? git_folder_of(top) : NULL;

    return back && text_equal(back, trial->folder);
}

static bool is_idle_husky(const struct version_trial *trial, const struct file_setting *setting)
{
    AUTO_FREE char *top = parent_of(trial->folder);

    return text_equal(setting->key, "core.hookspath") && text_equal(setting->value, HUSKY_HOOKS) &&
           text_equal(path_base_name(trial->folder), ".git") && husky_is_idle(top);
}

static bool is_excused(const struct version_trial *trial, const struct file_setting *setting)
{
    switch (setting->role) {
    case SETTING_MENTION:
        return true;
    case SETTING_FILE: /* a repository's settings open nothing to a run */
        return strstr(trial->path, "/.git/");
    case SETTING_WORK_TREE:
        return is_own_work_tree(trial, setting->value);
    case SETTING_LIBRARY:
        return is_sound_library(trial, setting->value);
    case SETTING_HOOKS:
        trial->out->awaits_husky |= is_idle_husky(trial, setting);
        return is_idle_husky(trial, setting);
    default:
        return false;
    }
}

static char *line_of(const struct file_setting *setting)
{
    return setting->role == SETTING_UNPARSED
               ? must_format("it cannot be parsed: %s", setting->value)
               : must_format("%s = %s", setting->key, setting->value);
}

static void add_identity(struct buffer *out, const struct file_setting *setting)
{
    buffer_truncate(out, 0);
    string_list_add(out, setting->key);
    buffer_add_text(out, setting->value);
}

static void set_free(struct map *set)
{
    map_free(set);
}

static bool has_harmless_settings(const struct version_trial *trial, const char *format)
{
    AUTO_BUFFER struct buffer before = MESSAGE_EMPTY, after = MESSAGE_EMPTY, identity = {0};
    CLEANUP(set_free) struct map had = {.value_size = sizeof(bool)};
    struct buffer *objections = &trial->out->objections;
    struct file_setting setting;

    int result = reader_list_settings(format, &trial->version->bytes, &after);
    if (result == 0 && after.length && S_ISREG(trial->old.mode))
        result = reader_list_settings(format, &trial->old.bytes, &before);
    if (result < 0) {
        buffer_format(objections, "it cannot be parsed: the reader failed: %s%c", strerror(-result),
                      '\0');
        return false;
    }
    for (size_t at = 0; reader_next_setting(&before, &at, &setting);) {
        add_identity(&identity, &setting);
        if (setting.role != SETTING_UNPARSED && setting.role != SETTING_MENTION)
            map_add(&had, identity.data, identity.length);
    }
    for (size_t at = 0; reader_next_setting(&after, &at, &setting);) {
        add_identity(&identity, &setting);
        if (is_excused(trial, &setting) || map_find(&had, identity.data, identity.length))
            continue;

        AUTO_FREE char *line = line_of(&setting);
        string_list_add(objections, line);
    }
    return !objections->length && !objections->overflowed;
}

static const char *last_part(const char *text, const char *part)
{
    const char *last = NULL;

    for (; (text = strstr(text, part)); text++)
        last = text;
    return last;
}

/* No checkout makes a path through .git, so what lies there is not something that a stranger sent.
 */
static bool is_own_git_folder(const char *path)
{
    const char *within = last_part(path, "/worktrees/");
    AUTO_FREE char *settings =
        within ? must_format("%.*s/config", (int)(within - path), path) : NULL;
    AUTO_VERSION struct version text = {0};
    AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY;

    if (strstr(path, "/.git/modules/") || strstr(path, "/.git/worktrees/"))
        return true;
    /* A bare repository could be, so its settings must all be harmless. */
    return within && version_read_path(settings, &text) == 0 && S_ISREG(text.mode) &&
           reader_list_settings(FORMAT_GIT_CONFIG, &text.bytes, &reply) == 0 && !reply.length;
}

/* In an empty folder, the hooks and programs that the repository's settings name do not exist yet.
 */
static bool is_harmless_pointer(const struct version_trial *trial)
{
    AUTO_FREE char *named = git_pointer_target(buffer_text(&trial->version->bytes));
    AUTO_FREE char *before = git_pointer_target(buffer_text(&trial->old.bytes));
    AUTO_FREE char *target = named ? path_without_links(trial->folder, named) : NULL;
    AUTO_FREE char *was = before ? path_without_links(trial->folder, before) : NULL;
    const char *tail = target ? strstr(target, "/.git/") : NULL;

    if (!target || caches_may_be_led_to(trial->caches, target) ||
        strlen(buffer_text(&trial->version->bytes)) != trial->version->bytes.length)
        return false;
    /* Git spells it anew for a submodule that it has cloned, or moved and so cut off. */
    if (was && (text_equal(was, target) ||
                (access(was, F_OK) < 0 && tail && text_equal(strstr(was, "/.git/") ?: "", tail))))
        return true;
    return folder_has_only(trial->folder, ".git") && !kind_at(trial, trial->folder) &&
           is_own_git_folder(target);
}

static bool is_from_template(const struct version_trial *trial)
{
    AUTO_FREE char *path = text_equal(path_base_name(trial->folder), "hooks")
                               ? survey_template_hook(trial->survey, path_base_name(trial->path))
                               : NULL;
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    AUTO_VERSION struct version hook = {0};

    return real && version_read_path(real, &hook) == 0 && version_is_program(&hook) &&
           version_same_content(&hook, trial->version);
}

static bool is_harmless_file(const struct version_trial *trial)
{
    static const char *const by_line = "@(.npmrc|.yarnrc.yml|rust-toolchain.toml|pyvenv.cfg)";
    const char *name = path_base_name(trial->path), *text = buffer_text(&trial->version->bytes);

    switch (trial->kind) {
    case GUARDED_SETTINGS:
        return has_harmless_settings(trial, FORMAT_GIT_CONFIG);
    case GUARDED_INDEX:
        return has_harmless_settings(trial, FORMAT_GIT_INDEX);
    case GUARDED_STEPS:
        return has_harmless_settings(trial, FORMAT_GIT_TODO);
    case GUARDED_STRATEGY:
        return has_harmless_settings(trial, FORMAT_GIT_STRATEGY);
    case GUARDED_POINTER:
        return is_harmless_pointer(trial);
    case GUARDED_COMMONDIR:
        return text_equal(text, "../..\n") &&
               fnmatch("*/worktrees/+([!/])", trial->folder, FNM_EXTMATCH) == 0 &&
               is_own_git_folder(trial->folder);
    case GUARDED_HOOK:
        return text_equal(name, ".gitignore") || is_from_template(trial);
    default:
        break;
    }
    if (fnmatch(by_line, name, FNM_EXTMATCH) == 0)
        return has_harmless_settings(trial, name);
    if (fnmatch("*/opencode/auth.json", trial->path, 0) == 0)
        return has_harmless_settings(trial, FORMAT_OPENCODE_LOGINS);
    return trial->kind == GUARDED_VIRTUALENV &&
           is_real_python(trial, trial->folder, trial->version);
}

static bool is_harmless(const struct version_trial *trial)
{
    const struct version *version = trial->version;
    const char *text = buffer_text(&version->bytes);

    if (S_ISREG(version->mode))
        return version->bytes.length && is_harmless_file(trial);
    if (!S_ISLNK(version->mode))
        return false;
    /* With this link git tries whether the file system has any. */
    if (trial->kind == GUARDED_NESTED)
        return text_equal(text, "testing") &&
               fnmatch("t??????", path_base_name(trial->path), 0) == 0;
    return trial->kind == GUARDED_VIRTUALENV &&
           !text_equal(path_base_name(trial->path), "pyvenv.cfg") &&
           is_real_python(trial, trial->folder, version);
}

/*
 * A repository inside .claude, say, must not vouch for the settings of the project around it. Nor
 * may a clone for husky's folder, at which git can be pointed unasked.
 */
static const char *was_committed(const struct version_trial *trial, const char *path,
                                 const struct version *version, const struct version *old)
{
    bool is_gits = strcasestr(path, "/.git/") || strcasestr(path, "/" HUSKY_HOOKS "/") ||
                   trial->kind == GUARDED_POINTER;
    AUTO_FREE char *top = is_gits ? NULL : git_work_tree_of(path);

    return top && !kind_at(trial, top) ? history_vouches(trial->commits, top, path, version, old,
                                                         runs_as_hook(trial, version))
                                       : NULL;
}

static bool is_known_file(const struct version_trial *trial, const char *path)
{
    AUTO_VERSION struct version found = {0};

    return version_read_path(path, &found) == 0 &&
           (S_ISDIR(found.mode) || kind_at(trial, path) ||
            known_had(path, &found, runs_as_hook(trial, &found)) ||
            was_committed(trial, path, &found, &(struct version){0}));
}

struct tour {
    const struct version_trial *trial;
    int files_left;
};

static int visit_known(const struct sighting *sighting, void *context)
{
    struct tour *tour = context;

    return tour->files_left-- > 0 && is_known_file(tour->trial, sighting->path) ? 1 : -EACCES;
}

/* While a link was away, what it leads to was not guarded. */
static bool leads_to_known(const struct version_trial *trial)
{
    const char *text = buffer_text(&trial->version->bytes);
    AUTO_FREE char *named = path_join(text[0] == '/' ? "/" : trial->folder, text);
    AUTO_FREE char *target = realpath(named, NULL);

    if (!target)
        return errno == ENOENT;
    if (is_out_of_reach(trial, target))
        return true;

    int result = reach_walk(target, visit_known, &(struct tour){trial, MOST_BEHIND_LINK});
    return result == -ENOTDIR ? is_known_file(trial, target) : result == 0;
}

void proposal_find_old(struct known *known, const struct proposal *proposal, struct version *out)
{
    if (proposal->is_in_place || version_read_path(proposal->path, out) < 0)
        version_free(out);
    if (!out->mode)
        known_last(known, proposal->path, out);
}

static const char *find_precedent(const struct version_trial *trial, bool is_same)
{
    const char *grounds =
        is_same || known_had(trial->path, trial->version, runs_as_hook(trial, trial->version))
            ? "the file had this content"
            : was_committed(trial, trial->path, trial->version, &trial->old);

    return grounds && S_ISLNK(trial->version->mode) && !leads_to_known(trial) ? NULL : grounds;
}

void assess(const struct gate *gate, const struct proposal *proposal, struct assessment *out)
{
    CLEANUP(trial_free)
    struct version_trial trial = {gate->survey,
                                  gate->policy,
                                  gate->files.caches,
                                  proposal->path,
                                  proposal->exe,
                                  proposal->guarded.kind,
                                  &proposal->version,
                                  .folder = parent_of(proposal->path),
                                  .commits = gate->commits,
                                  .out = out};

    if (trial.kind == GUARDED_MASKED) {
        *out = (struct assessment){"it keeps the file's secrets", .is_whole = true};
        return;
    }
    if (trial.kind == GUARDED_VIRTUALENV && caseless_is_named(trial.path, "pyvenv.cfg") &&
        !folder_has(trial.folder, "pyvenv.cfg", NULL) && !has_sound_interpreters(&trial))
        return;
    if (trial.kind != GUARDED_INDEX)
        proposal_find_old(gate->known, proposal, &trial.old);

    bool is_same = version_same_content(&trial.old, trial.version) &&
                   (!runs_as_hook(&trial, trial.version) || version_is_program(&trial.old));
    /* Settings are read even if they are the same, to learn whether husky is being installed. */
    if ((!is_same || trial.kind == GUARDED_SETTINGS) && is_harmless(&trial))
        out->grounds = "it is harmless";
    else
        out->grounds = find_precedent(&trial, is_same);
    out->is_whole = out->grounds;
    /* Even an empty sysgate.ini makes a project of its folder. */
    if (!out->grounds && S_ISREG(trial.version->mode) && !trial.version->bytes.length &&
        !caseless_is_named(trial.path, PROJECT_RULES_NAME) &&
        (!trial.old.mode || trial.kind == GUARDED_STEPS))
        out->grounds = "it is empty";
}
