/* Gives the relative patterns of a sysgate.ini their full paths, where the workspace lies deeper.
 */
#include "base/memory.h"
#include "base/text.h"
#include "rules/accept.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/match/pattern.h"

/* Puts the folder in front of the path that starts `offset` bytes into the pattern. */
static void put_in_front(char **pattern, size_t offset, const char *folder)
{
    const char *path = *pattern + offset;
    struct buffer full = {0};

    buffer_add(&full, *pattern, offset);
    value_escape(&full, folder);
    if (!text_equal(path, "."))
        buffer_format(&full, "/%s", path);
    free(*pattern);
    *pattern = buffer_take(&full);
}

static void anchor_path(char **pattern, const char *folder)
{
    if (pattern_is_relative(*pattern))
        put_in_front(pattern, 0, folder);
}

static void anchor_socket(char **pattern, const char *folder)
{
    const char *path = text_after(*pattern, "unix:");

    if (path && *path != '@' && pattern_is_relative(path))
        put_in_front(pattern, strlen("unix:"), folder);
}

/* A word with no slash is looked up in PATH. */
static void anchor_program(char **words, const char *folder)
{
    AUTO_FREE char *line = must_format("program %s", *words);
    AUTO_PATTERN struct pattern pattern = {0};
    struct error ignored; /* compiling reports it */
    struct form form;

    if (!text_after(*words, "~/") && pattern_parse_command(&pattern, line, &ignored) == 0 &&
        pattern_next_form(&pattern, &form) && form.step_count > 1 &&
        strchr(form.steps[1].text, '/') && *form.steps[1].text != '/')
        put_in_front(words, 0, folder);
}

static void anchor_rule(struct statement *rule, const char *folder)
{
    if (kind_takes_path(rule->kind))
        anchor_path(&rule->pattern, folder);
    else if (rule->kind == KIND_CONNECT || rule->kind == KIND_LISTEN)
        anchor_socket(&rule->pattern, folder);
}

static void anchor_rewrite(struct rewrite_statement *rewrite, const char *folder)
{
    if (rewrite->kind == REWRITE_COMMAND) {
        anchor_program(&rewrite->to, folder);
    } else if (rewrite->kind == REWRITE_HOST) {
        anchor_socket(&rewrite->from, folder);
        anchor_socket(&rewrite->to, folder);
    } else {
        anchor_path(&rewrite->from, folder);
        if (*rewrite->to != ':')
            anchor_path(&rewrite->to, folder);
    }
}

void loader_enter_folder(struct loader *loader, const char *folder)
{
    loader->folder = text_equal(folder, loader->ruleset->workspace) ? NULL : folder;
    loader->first_folder_source = loader->ruleset->source_count;
}

void loader_leave_folder(struct loader *loader)
{
    struct ruleset *set = loader->ruleset;
    const char *folder = loader->folder;
    size_t first = loader->first_folder_source;

    loader->folder = NULL;
    if (!folder)
        return;
    for (size_t i = first; i < set->source_count; i++)
        set->sources[i].folder = set->sources[i].built_in ? NULL : must_copy(folder);
    for (size_t i = 0; i < set->rule_count; i++)
        if (set->rules[i].source >= first && set->sources[set->rules[i].source].folder)
            anchor_rule(&set->rules[i], folder);
    for (size_t i = 0; i < set->rewrite_count; i++)
        if (set->rewrites[i].source >= first && set->sources[set->rewrites[i].source].folder)
            anchor_rewrite(&set->rewrites[i], folder);
    for (size_t i = 0; i < set->acceptance_count; i++)
        if (set->acceptances[i].origin.source >= first &&
            accept_takes_path(set->acceptances[i].kind, set->acceptances[i].pattern))
            anchor_path(&set->acceptances[i].pattern, folder);
}
