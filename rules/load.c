/* Gathers the base, the machine's, the user's and the project's files, -r files and flags. */
#include "rules/load.h"

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/accept.h"
#include "rules/bindings.h"
#include "rules/load/limits.h"
#include "rules/load/loader.h"

#define DEFAULT_BASE "default"

/* Flags are taken in this order, so that among single values a flag has the last word. */
enum load_stage {
    STAGE_FILES,
    STAGE_OPENING,
    STAGE_LINES,
};

void ruleset_free(struct ruleset *ruleset)
{
    if (!ruleset)
        return;
    for (size_t i = 0; i < ruleset->source_count; i++) {
        free(ruleset->sources[i].name);
        free(ruleset->sources[i].folder);
    }
    for (size_t i = 0; i < ruleset->rule_count; i++) {
        free(ruleset->rules[i].pattern);
        free(ruleset->rules[i].variable);
    }
    for (size_t i = 0; i < ruleset->file_count; i++)
        free(ruleset->files[i]);
    for (size_t i = 0; i < ruleset->rewrite_count; i++) {
        free(ruleset->rewrites[i].from);
        free(ruleset->rewrites[i].to);
    }
    for (size_t i = 0; i < ruleset->setting_count; i++) {
        free(ruleset->settings[i].name);
        free(ruleset->settings[i].value);
    }
    for (size_t i = 0; i < ruleset->acceptance_count; i++)
        free(ruleset->acceptances[i].pattern);
    free(ruleset->acceptances);
    for (size_t i = 0; i < ruleset->reason_count; i++)
        free(ruleset->reasons[i]);
    free(ruleset->reasons);
    for (size_t i = 0; i < ruleset->under_count; i++)
        free(ruleset->unders[i].command);
    free(ruleset->unders);
    for (size_t i = 0; i < ruleset->binding_count; i++) {
        free(ruleset->bindings[i].text);
        free(ruleset->bindings[i].subject);
        free(ruleset->bindings[i].hosts);
    }
    free(ruleset->bindings);
    free(ruleset->settings);
    free(ruleset->rewrites);
    free(ruleset->sources);
    free(ruleset->rules);
    free(ruleset->files);
    free(ruleset->workspace);
    free(ruleset->named_workspace);
    free(ruleset->home);
    free(ruleset->starters_home);
    free(ruleset->project);
    free(ruleset->outermost);
    free(ruleset->rules_folder);
    free(ruleset->borrowed_seal);
    free(ruleset->user_rules);
    free(ruleset);
}

bool ruleset_has_profile(const struct ruleset *ruleset, const char *name)
{
    for (size_t i = 0; i < ruleset->source_count; i++)
        if (ruleset->sources[i].built_in && text_equal(ruleset->sources[i].name, name))
            return true;
    return false;
}

bool ruleset_asks(const struct ruleset *ruleset)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (ruleset->defaults[kind].verdict == VERDICT_ASK)
            return true;
    for (size_t i = 0; i < ruleset->rule_count; i++)
        if (ruleset->rules[i].verdict == VERDICT_ASK && !ruleset->rules[i].exception)
            return true;
    return false;
}

void loader_free(struct loader *loader)
{
    ruleset_free(loader->ruleset);
    free(loader->seen);
    free(loader->base_place);
    for (size_t i = 0; i < loader->found_count; i++) {
        free(loader->found[i].path);
        free(loader->found[i].twin_top);
    }
    free(loader->found);
    trust_list_free(&loader->trusted);
    project_free(&loader->project);
}

static struct loader empty_loader(const char *workspace, const char *home, struct error *error)
{
    struct ruleset *set = must_allocate(1, sizeof *set);

    set->workspace = must_copy(workspace);
    set->home = home ? must_copy(home) : NULL;
    return (struct loader){.ruleset = set, .error = error};
}

struct loader loader_for_trial(const struct loader *model, struct error *error)
{
    return empty_loader(model->ruleset->workspace, model->ruleset->home, error);
}

int loader_begin(struct loader *loader, const char *workspace)
{
    struct ruleset *set = loader->ruleset = must_allocate(1, sizeof *set);

    set->home = home_folder();
    limits_start(set);

    int result = workspace_choose(workspace, &set->workspace, loader->error);
    if (result < 0)
        return result;
    set->named_workspace =
        (workspace ? file_absolute(workspace) : NULL) ?: must_copy(set->workspace);
    project_find(&loader->project, set->workspace);
    set->project = must_copy(loader->project.folder);
    return 0;
}

/* From now on "~" is `home`. */
static int move_home(struct loader *loader, const struct rule_request *request)
{
    struct ruleset *set = loader->ruleset;
    AUTO_FREE char *real = realpath(request->home, NULL);

    set->starters_home = set->home;
    set->home = must_copy(request->home);
    set->user = request->user;
    if (!request->workspace && real && path_beneath(real, set->workspace))
        return error_set(loader->error, EINVAL,
                         "the current directory, %s, is that user's home or above it; go to a "
                         "project's folder, or say so with --workspace .",
                         set->workspace);
    return 0;
}

static int read_base(struct loader *loader, bool keeps_secrets)
{
    const struct profile *base = loader->base ? loader->base : profile_named(DEFAULT_BASE);

    loader->reading_base = true;
    loader->first_base_source = loader->ruleset->source_count;

    int result = loader_read_profile(loader, base) ?: loader_read_secrets(loader, keeps_secrets);
    if (result == 0 && base->traits & TRAIT_WORKTREE)
        result = loader_add_worktree(loader);
    if (result == 0 && base->traits & TRAIT_READ_ONLY)
        result = loader_add_holes(loader);
    if (result < 0)
        return result;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kind_has_default(kind) && !loader->ruleset->defaults[kind].line)
            return error_set(loader->error, EINVAL,
                             "'%s' is a profile to include, not a base: it has no default for %s",
                             base->name, kind_name(kind));
    loader->reading_base = false;
    return 0;
}

static void keep_draft_of(struct loader *loader, const char *path)
{
    AUTO_FREE char *draft = rules_draft_path(path);

    loader_add_file(loader, draft);
}

const char *loader_outermost(const struct loader *loader)
{
    const char *top = loader->project.work_tree;
    const char *folder = loader->ruleset->rules_folder ?: loader->ruleset->workspace;

    return top && path_beneath(folder, top) ? top : folder;
}

static void finish(struct loader *loader, struct ruleset **out)
{
    struct ruleset *set = loader->ruleset;
    AUTO_FREE char *project_rules = workspace_rules_path(set->rules_folder);

    set->outermost = must_copy(loader_outermost(loader));
    /* An answer writes a draft while the run goes on. */
    if (ruleset_asks(set)) {
        keep_draft_of(loader, project_rules);
        if (set->user_rules)
            keep_draft_of(loader, set->user_rules);
    }
    *out = take_pointer(&loader->ruleset);
}

static enum load_stage stage_of(const struct rule_flag *flag)
{
    if (text_equal(flag->name, "rules"))
        return STAGE_FILES;
    return text_equal(flag->name, "base") || text_equal(flag->name, "include") ? STAGE_OPENING
                                                                               : STAGE_LINES;
}

static int take_opening_flag(const struct reading *flags, const struct rule_flag *flag,
                             unsigned position)
{
    AUTO_FREE char *profile = must_format("@%s", flag->value + (*flag->value == '@'));
    struct ini_entry entry = {.section = "", .key = flag->name, .value = profile, .line = position};

    return loader_take_entry(flags, &entry);
}

static const char *example_for(const char *flag)
{
    static const char *const examples[][2] = {
        {"default", "connect=deny"},
        {"rewrite", "'path=a -> b'"},
        {"limit", "time=10m"},
        {"env", "CI=true"},
        {"secret", "'env=GITHUB_TOKEN -> api.github.com'"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if (text_equal(flag, examples[i][0]))
            return examples[i][1];
    return "read=~/data or connect=example.com";
}

/* Opens the section of a flag such as --deny 'under make: read=a', and moves `line` past it. */
static int take_under(const struct reading *flags, char **line, struct ini_entry *entry)
{
    char *end = strstr(*line, ": ");

    if (!end)
        return error_set(flags->loader->error, EINVAL,
                         "expected 'under COMMAND: KIND=PATTERN', with a space after the colon");
    *end = '\0';
    entry->qualifier = syntax_trim(*line);
    *line = end + 1;
    return loader_open_under(flags, entry->section, entry->qualifier, entry->line);
}

/* A flag has no comment: the shell has had its say, and what is left was meant. */
static int take_line_flag(const struct reading *flags, const struct rule_flag *flag,
                          unsigned position)
{
    AUTO_FREE char *copy = must_copy(flag->value);
    char *line = copy;
    struct ini_entry entry = {
        .section = text_equal(flag->name, "limit")    ? "limits"
                   : text_equal(flag->name, "secret") ? "secrets"
                                                      : flag->name,
        .line = position,
    };

    if (strpbrk(line, "\r\n"))
        return error_set(flags->loader->error, EINVAL,
                         "a flag is one line; repeat the flag, or write \\x0a for a line break");

    int result = text_after(line, "under ") ? take_under(flags, &line, &entry) : 0;
    if (result < 0)
        return result;

    char *sign = strchr(line, '=');
    if (!sign)
        return error_set(flags->loader->error, EINVAL, "expected KEY=VALUE, such as %s",
                         example_for(flag->name));
    *sign = '\0';
    entry.key = syntax_trim(line);
    entry.value = syntax_trim(sign + 1);
    return loader_take_entry(flags, &entry);
}

static int take_flag(const struct reading *flags, const struct rule_flag *flag, unsigned position)
{
    enum load_stage stage = stage_of(flag);

    if (stage == STAGE_FILES)
        return loader_read_file(flags->loader, flag->value, flag->value, true);

    int result = stage == STAGE_OPENING ? take_opening_flag(flags, flag, position)
                                        : take_line_flag(flags, flag, position);
    if (result == 0)
        return 0;
    /* The value of --env may be a secret, and a shell may have put one in that of --secret. */
    bool is_private = text_equal(flag->name, "env") || text_equal(flag->name, "secret");
    int shown = is_private ? (int)((strchr(flag->value, '=') ?: flag->value) - flag->value) : 80;
    return error_wrap(flags->loader->error, result, FLAGS_SOURCE ":%u: --%s%s%.*s", position,
                      flag->name, shown ? " " : "", shown, flag->value);
}

static int take_flags(struct loader *loader, const struct rule_request *request)
{
    struct reading flags = {.loader = loader};

    loader->first_named_source = loader->ruleset->source_count;

    int result = loader_read_variable(loader);

    if (request->flag_count)
        flags.source = loader_add_source(loader, FLAGS_SOURCE, false);
    for (enum load_stage stage = STAGE_FILES; stage <= STAGE_LINES; stage++)
        for (size_t i = 0; i < request->flag_count && result == 0; i++)
            if (stage_of(&request->flags[i]) == stage)
                result = take_flag(&flags, &request->flags[i], (unsigned)i + 1);
    return result;
}

int ruleset_load(const struct rule_request *request, struct ruleset **out, struct error *error)
{
    AUTO_LOADER struct loader loader = {.error = error};
    int result = loader_begin(&loader, request->workspace);
    if (result == 0 && request->home)
        result = move_home(&loader, request);
    if (result == 0)
        result = loader_read_standing_files(&loader);
    if (result == 0)
        result = loader_read_project_rules(&loader);
    if (result == 0)
        result = take_flags(&loader, request);
    if (result == 0)
        result = read_base(&loader, request->keeps_secrets);
    if (result == 0)
        result = loader_read_untrusted(&loader, request->quiet);
    if (result < 0)
        return result;
    loader_add_unasked(&loader);
    finish(&loader, out);
    return 0;
}

int ruleset_load_alone(const struct profile *profile, const char *workspace, const char *home,
                       struct ruleset **out, struct error *error)
{
    AUTO_LOADER struct loader loader = empty_loader(workspace, home, error);
    int result = loader_read_profile(&loader, profile);
    if (result == 0)
        *out = take_pointer(&loader.ruleset);
    return result;
}

int ruleset_load_for_review(const char *folder, struct ruleset **out, struct trust_version *version,
                            struct error *error)
{
    AUTO_LOADER struct loader loader = {.error = error};
    AUTO_SEALING struct sealing sealing = {0};
    int result = loader_begin(&loader, folder);

    if (result == 0)
        result =
            loader_read_sealed(&loader, loader.ruleset->workspace, PROJECT_RULES_NAME, &sealing);
    if (result == 0)
        result = read_base(&loader, false);
    if (result < 0)
        return result;
    *version = sealing.read;
    sealing.read = (struct trust_version){0};
    loader.ruleset->rules_folder = must_copy(loader.ruleset->workspace);
    finish(&loader, out);
    return 0;
}
