/*
 * A read-only base puts scratch folders in place of the temp folders. A path there that the user
 * allows by name is meant to be the real one, or what the run wrote to it would vanish. So is the
 * repository that the workspace belongs to.
 */
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/match/pattern.h"

/* The one path that the pattern names, or NULL. The caller frees it. */
static char *named_path(const struct ruleset *set, const char *text)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct error ignored; /* compiling reports it */
    struct form form;

    if (pattern_parse_path(&pattern, text, set->workspace, set->home, &ignored) < 0 ||
        !pattern.outright || !pattern_next_form(&pattern, &form))
        return NULL;
    return must_copy(form.prefix);
}

/* Whether the base hides the path, and nothing else rewrites it. */
static bool is_hidden(const struct ruleset *set, const char *path)
{
    bool hidden = false;

    for (size_t i = 0; i < set->rewrite_count; i++) {
        const struct rewrite_statement *rewrite = &set->rewrites[i];
        AUTO_FREE char *from =
            rewrite->kind == REWRITE_PATH ? named_path(set, rewrite->from) : NULL;

        if (!from || !path_beneath(path, from))
            continue;
        if (!text_equal(set->sources[rewrite->source].name, "private-tmp"))
            return false;
        hidden = true;
    }
    return hidden && !path_beneath(path, set->workspace);
}

static bool opens_a_path(const struct ruleset *set, const struct statement *rule)
{
    const struct source *source = &set->sources[rule->source];

    return rule->verdict == VERDICT_ALLOW && !rule->exception &&
           (!source->built_in || text_equal(source->name, WORKTREE_SOURCE)) &&
           (rule->kind == KIND_READ || rule->kind == KIND_WRITE || rule->kind == KIND_EXEC);
}

int loader_add_holes(struct loader *loader)
{
    const struct ruleset *set = loader->ruleset;
    int result = 0;

    for (size_t i = 0; i < set->rule_count && result == 0; i++) {
        const struct statement *rule = &set->rules[i];
        AUTO_FREE char *path = opens_a_path(set, rule) ? named_path(set, rule->pattern) : NULL;
        AUTO_BUFFER struct buffer side = {0};

        if (!path || !is_hidden(set, path))
            continue;
        value_escape(&side, path);

        AUTO_FREE char *line = must_format("%s -> %s", side.data, side.data);
        result = loader_add_rewrite(&(struct reading){loader, rule->source, NULL}, REWRITE_PATH,
                                    false, &(struct ini_entry){.value = line, .line = rule->line});
    }
    return result;
}
