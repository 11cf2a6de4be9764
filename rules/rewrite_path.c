/* Compiles path rewrites: two literal paths, and the links on the way to each. */
#include "base/array.h"
#include "base/caseless.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/match/paths.h"
#include "rules/rewrite_parts.h"

static const char *const special_targets[] = {
    [TARGET_MISSING] = ":missing",
    [TARGET_EMPTY] = ":empty",
    [TARGET_SCRATCH] = ":scratch",
};

static int parse_literal(struct rewrite_compiler *compiler, const char *text, char **out,
                         bool *folder)
{
    const struct ruleset *ruleset = compiler->rewrites->ruleset;
    AUTO_PATTERN struct pattern pattern = {0};
    struct form form;

    int result =
        pattern_parse_path(&pattern, text, ruleset->workspace, ruleset->home, compiler->error);
    if (result < 0)
        return result;
    if (!pattern.outright || !pattern_next_form(&pattern, &form))
        return error_set(compiler->error, EINVAL,
                         "a rewrite takes one path, with no wildcard or braces; name a file or "
                         "folder, or put a backslash before the character");
    *out = must_copy(form.prefix);
    *folder = pattern.directory_only;
    return 0;
}

static bool is_home(const struct ruleset *ruleset, const char *path)
{
    if (!ruleset->home)
        return false;

    AUTO_FREE char *home = must_copy(ruleset->home);
    path_normalize(home);
    return text_equal(path, home);
}

/* A link at FROM is itself replaced, but the home folder is meant by whatever name it has. */
static int resolve_from(struct rewrite_compiler *compiler, const char *path,
                        struct path_rewrite *rewrite)
{
    const char *name = is_home(compiler->rewrites->ruleset, path) ? "" : path_base_name(path);
    char *folder = rewrite->way = must_copy_bytes(path, strlen(path) - strlen(name));
    AUTO_ROUTE struct link_route route;

    path_normalize(folder);
    links_follow(&compiler->links, folder, &route);
    if (!route.spellings[route.link_count])
        return error_system(compiler->error, -ELOOP, "cannot resolve %s", folder);
    rewrite->from = must_format("%s/%s", route.spellings[route.link_count], name);
    path_normalize(rewrite->from);
    if (text_equal(rewrite->from, "/"))
        return error_set(compiler->error, EINVAL,
                         "the root folder cannot be rewritten; name a folder in it");
    return 0;
}

static bool leads_home(struct rewrite_compiler *compiler, const char *link)
{
    const char *home = compiler->rewrites->ruleset->home;
    AUTO_ROUTE struct link_route route;

    links_follow(&compiler->links, home ? home : "/", &route);
    for (size_t i = 0; i < route.link_count; i++)
        if (text_equal(link, route.links[i]))
            return true;
    return false;
}

/* A rewrite grants its target, so it follows just the links that an allow would. */
int rewrite_target_path(struct rewrite_compiler *compiler, const char *text, char **out)
{
    AUTO_FREE char *path = NULL;
    bool folder;
    int result = parse_literal(compiler, text, &path, &folder);
    if (result < 0)
        return result;

    AUTO_ROUTE struct link_route route;
    links_follow(&compiler->links, path, &route);
    if (route.link_count && !compiler->policy)
        result = policy_compile(compiler->rewrites->ruleset, &compiler->policy, compiler->error);
    if (result < 0)
        return result;

    const char *furthest = path;
    for (size_t i = 0; i < route.link_count; i++) {
        if (path_link_could_be_planted(compiler->policy, route.links[i]) &&
            !leads_home(compiler, route.links[i]))
            break;
        if (route.spellings[i + 1])
            furthest = route.spellings[i + 1];
    }
    *out = must_copy(furthest);
    return 0;
}

static int parse_target(struct rewrite_compiler *compiler, const char *text,
                        struct path_rewrite *rewrite)
{
    if (*text != ':')
        return rewrite_target_path(compiler, text, &rewrite->to);
    for (size_t target = TARGET_MISSING; target < COUNT_OF(special_targets); target++) {
        if (text_equal(text, special_targets[target])) {
            rewrite->target = (enum target)target;
            return 0;
        }
    }
    return error_set(compiler->error, EINVAL,
                     "unknown target; use :missing, :empty or :scratch, or start a file's name "
                     "with ./");
}

const char *target_name(enum target target)
{
    return special_targets[target];
}

static void path_rewrite_free(struct path_rewrite *rewrite)
{
    free(rewrite->from);
    free(rewrite->way);
    free(rewrite->to);
}

/* The one with the same FROM, or else a new one. */
static struct path_rewrite *slot_for(struct rewrites *rewrites, const char *from)
{
    for (size_t i = 0; i < rewrites->path_count; i++)
        if (text_equal(rewrites->paths[i].from, from))
            return &rewrites->paths[i];
    rewrites->paths = array_grow(rewrites->paths, rewrites->path_count, sizeof *rewrites->paths);
    rewrites->paths[rewrites->path_count] = (struct path_rewrite){0};
    return &rewrites->paths[rewrites->path_count++];
}

int rewrite_add_path(struct rewrite_compiler *compiler, const struct rewrite_statement *statement)
{
    struct path_rewrite rewrite = {.rule = compiler->rule, .target = TARGET_PATH};
    AUTO_FREE char *written = NULL;

    int result = parse_literal(compiler, statement->from, &written, &rewrite.folder);
    if (result == 0)
        result = resolve_from(compiler, written, &rewrite);
    if (result == 0)
        result = parse_target(compiler, statement->to, &rewrite);
    if (result < 0) {
        path_rewrite_free(&rewrite);
        return result;
    }

    struct path_rewrite *slot = slot_for(compiler->rewrites, rewrite.from);
    path_rewrite_free(slot);
    *slot = rewrite;
    return 0;
}

const struct path_rewrite *rewrites_paths(const struct rewrites *rewrites, size_t *count)
{
    *count = rewrites->path_count;
    return rewrites->paths;
}

const struct path_rewrite *rewrites_match_path(const struct rewrites *rewrites, const char *path)
{
    const char *workspace = rewrites->ruleset->workspace;
    const struct path_rewrite *best = NULL;

    for (size_t i = 0; i < rewrites->path_count; i++) {
        const struct path_rewrite *rewrite = &rewrites->paths[i];

        if (caseless_beneath(path, rewrite->from) &&
            (!best || path_beneath(rewrite->from, best->from)))
            best = rewrite;
    }
    if (!best || best->target != TARGET_SCRATCH || !path_beneath(path, workspace))
        return best;

    const char *way = path_beneath(workspace, best->from);
    return way && *way ? NULL : best;
}
