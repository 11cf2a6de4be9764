/* Gathers the base profile, the workspace's trusted sysgate.ini, rules files and flags. */
#include "rules/load.h"

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/limits.h"
#include "rules/load/loader.h"
#include "rules/trust.h"

#define DEFAULT_BASE "default"

/* Flags are taken in this order, so that among single values a flag has the last word. */
enum stage {
    STAGE_FILES,
    STAGE_OPENING,
    STAGE_LINES,
};

void ruleset_free(struct ruleset *ruleset)
{
    if (!ruleset)
        return;
    for (size_t i = 0; i < ruleset->source_count; i++)
        free(ruleset->sources[i].name);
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
    for (size_t i = 0; i < ruleset->reason_count; i++)
        free(ruleset->reasons[i]);
    free(ruleset->reasons);
    free(ruleset->settings);
    free(ruleset->rewrites);
    free(ruleset->sources);
    free(ruleset->rules);
    free(ruleset->files);
    free(ruleset->workspace);
    free(ruleset->named_workspace);
    free(ruleset->home);
    free(ruleset->starters_home);
    free(ruleset);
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

static void loader_free(struct loader *loader)
{
    ruleset_free(loader->ruleset);
    free(loader->seen);
    free(loader->base_place);
}

static int begin(struct loader *loader, const char *workspace)
{
    struct ruleset *set = loader->ruleset = must_allocate(1, sizeof *set);

    set->home = home_folder();
    limits_start(set);

    int result = workspace_choose(workspace, &set->workspace, loader->error);
    if (result == 0)
        set->named_workspace =
            (workspace ? file_absolute(workspace) : NULL) ?: must_copy(set->workspace);
    return result;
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

static int finish(struct loader *loader, struct ruleset **out)
{
    const struct profile *base = loader->base ? loader->base : profile_named(DEFAULT_BASE);

    loader->reading_base = true;
    loader->first_base_source = loader->ruleset->source_count;

    int result = loader_read_profile(loader, base);
    if (result == 0 && base->traits & TRAIT_WORKTREE)
        result = loader_add_worktree(loader);
    if (result == 0 && base->traits & TRAIT_READ_ONLY)
        result = loader_add_holes(loader);
    if (result < 0)
        return result;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!loader->ruleset->defaults[kind].line)
            return error_set(loader->error, EINVAL,
                             "'%s' is a profile to include, not a base: it has no default for %s",
                             base->name, kind_name(kind));
    /* An answer of "always" writes the draft while the run goes on. */
    if (ruleset_asks(loader->ruleset)) {
        AUTO_FREE char *draft = workspace_draft_path(loader->ruleset->workspace);

        loader_add_file(loader, draft);
    }
    *out = take_pointer(&loader->ruleset);
    return 0;
}

static int read_sealed(struct loader *loader, const char *path, struct buffer *seal,
                       const char *trusted_seal)
{
    loader->seal = seal;
    loader->trusted_seal = trusted_seal;

    int result = loader_read_file(loader, path, PROJECT_RULES_NAME, false);

    loader->seal = NULL;
    if (result == 0 && trusted_seal && !text_equal(trusted_seal, buffer_text(seal)))
        return error_set(loader->error, EPERM,
                         "the includes of " PROJECT_RULES_NAME " have changed since it was "
                         "trusted; review them, then run: sysgate trust");
    return result;
}

/* An untrusted file is never opened: it could be anything, and its errors would quote it. */
static int read_if_trusted(struct loader *loader, const char *path, bool *ignored)
{
    AUTO_FREE char *trusted_seal = NULL;
    AUTO_BUFFER struct buffer seal = {0};
    AUTO_CLOSE __attribute__((unused)) int lock = trust_lock_shared();
    struct stat file;
    int result = trust_find(path, &trusted_seal, loader->error);
    bool present = lstat(path, &file) == 0;

    if (result < 0)
        return present ? result : 0;
    *ignored = present && !trusted_seal;
    if (!trusted_seal)
        return 0;
    if (!present)
        return error_set(loader->error, ENOENT,
                         "the trusted %s is gone; restore it, or to go on without its rules run: "
                         "sysgate trust --revoke",
                         path);
    loader->ruleset->has_project_rules = true;
    return read_sealed(loader, path, &seal, trusted_seal);
}

static void mention_untrusted(const struct loader *loader, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0 || !loader_has_read(loader, &file))
        say("ignoring %s, which is not trusted; review it, then run: sysgate trust", path);
}

static enum stage stage_of(const struct rule_flag *flag)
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

/* A flag has no comment: the shell has had its say, and what is left was meant. */
static int take_line_flag(const struct reading *flags, const struct rule_flag *flag,
                          unsigned position)
{
    AUTO_FREE char *line = must_copy(flag->value);
    char *sign = strchr(line, '=');

    if (!sign)
        return error_set(flags->loader->error, EINVAL, "expected KEY=VALUE");
    if (strpbrk(line, "\r\n"))
        return error_set(flags->loader->error, EINVAL,
                         "a flag is one line; repeat the flag, or write \\x0a for a line break");
    *sign = '\0';

    struct ini_entry entry = {
        .section = text_equal(flag->name, "limit") ? "limits" : flag->name,
        .key = syntax_trim(line),
        .value = syntax_trim(sign + 1),
        .line = position,
    };
    return loader_take_entry(flags, &entry);
}

static int take_flag(const struct reading *flags, const struct rule_flag *flag, unsigned position)
{
    enum stage stage = stage_of(flag);

    if (stage == STAGE_FILES)
        return loader_read_file(flags->loader, flag->value, flag->value, true);

    int result = stage == STAGE_OPENING ? take_opening_flag(flags, flag, position)
                                        : take_line_flag(flags, flag, position);
    if (result == 0)
        return 0;
    /* The value of --env may be a secret. */
    int shown = text_equal(flag->name, "env") ? (int)strcspn(flag->value, "=") : 80;
    return error_wrap(flags->loader->error, result, FLAGS_SOURCE ":%u: --%s %.*s", position,
                      flag->name, shown, flag->value);
}

static int take_flags(struct loader *loader, const struct rule_request *request)
{
    struct reading flags = {.loader = loader};
    int result = 0;

    if (request->flag_count)
        flags.source = loader_add_source(loader, FLAGS_SOURCE, false);
    for (enum stage stage = STAGE_FILES; stage <= STAGE_LINES; stage++)
        for (size_t i = 0; i < request->flag_count && result == 0; i++)
            if (stage_of(&request->flags[i]) == stage)
                result = take_flag(&flags, &request->flags[i], (unsigned)i + 1);
    return result;
}

int ruleset_load(const struct rule_request *request, struct ruleset **out, struct error *error)
{
    CLEANUP(loader_free) struct loader loader = {.error = error};
    int result = begin(&loader, request->workspace);
    if (result == 0 && request->home)
        result = move_home(&loader, request);
    if (result < 0)
        return result;

    AUTO_FREE char *project = workspace_rules_path(loader.ruleset->workspace);
    bool ignored = false;

    loader_add_file(&loader, project);
    result = read_if_trusted(&loader, project, &ignored);
    if (result == 0)
        result = take_flags(&loader, request);
    if (result < 0)
        return result;
    if (ignored && !request->quiet)
        mention_untrusted(&loader, project);
    return finish(&loader, out);
}

int ruleset_load_alone(const struct profile *profile, const char *workspace, const char *home,
                       struct ruleset **out, struct error *error)
{
    CLEANUP(loader_free) struct loader loader = {.error = error};

    loader.ruleset = must_allocate(1, sizeof *loader.ruleset);
    loader.ruleset->workspace = must_copy(workspace);
    loader.ruleset->home = home ? must_copy(home) : NULL;

    int result = loader_read_profile(&loader, profile);
    if (result == 0)
        *out = take_pointer(&loader.ruleset);
    return result;
}

int ruleset_load_for_review(const char *workspace, struct ruleset **out, struct buffer *seal,
                            struct error *error)
{
    CLEANUP(loader_free) struct loader loader = {.error = error};
    int result = begin(&loader, workspace);
    if (result < 0)
        return result;

    AUTO_FREE char *project = workspace_rules_path(loader.ruleset->workspace);
    result = read_sealed(&loader, project, seal, NULL);
    return result < 0 ? result : finish(&loader, out);
}
