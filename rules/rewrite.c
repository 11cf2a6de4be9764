/* Compiles [rewrite], statement by statement, and finds the targets that cannot be reached. */
#include <sys/stat.h>

#include "base/memory.h"
#include "rules/rewrite_parts.h"

static int (*const adders[REWRITE_KIND_COUNT])(struct rewrite_compiler *,
                                               const struct rewrite_statement *) = {
    [REWRITE_PATH] = rewrite_add_path,
    [REWRITE_HOST] = rewrite_add_host,
    [REWRITE_COMMAND] = rewrite_add_command,
};

static void compiler_free(struct rewrite_compiler *compiler)
{
    rewrites_free(compiler->rewrites);
    links_free(&compiler->links);
    policy_free(compiler->policy);
}

static struct rewrites *create(const struct ruleset *ruleset)
{
    struct rewrites *rewrites = must_allocate(1, sizeof *rewrites);

    rewrites->ruleset = ruleset;
    rewrites->labels = must_allocate(ruleset->rewrite_count + 1, sizeof *rewrites->labels);
    for (size_t i = 0; i < ruleset->rewrite_count; i++)
        rewrites->labels[i] = must_format(
            "%s:%u", ruleset->sources[ruleset->rewrites[i].source].name, ruleset->rewrites[i].line);
    trie_init(&rewrites->command_trie);
    return rewrites;
}

static int add_statements(struct rewrite_compiler *compiler, bool built_in)
{
    const struct ruleset *ruleset = compiler->rewrites->ruleset;

    for (size_t i = 0; i < ruleset->rewrite_count; i++) {
        const struct rewrite_statement *statement = &ruleset->rewrites[i];

        if (ruleset->sources[statement->source].built_in != built_in)
            continue;
        compiler->rule = compiler->rewrites->labels[i];

        int result = adders[statement->kind](compiler, statement);
        if (result < 0)
            return error_wrap(compiler->error, result, "%s: in \"%.200s -> %.200s\"",
                              compiler->rule, statement->from, statement->to);
    }
    return 0;
}

int rewrites_compile(const struct ruleset *ruleset, struct rewrites **out, struct error *error)
{
    CLEANUP(compiler_free)
    struct rewrite_compiler compiler = {.rewrites = create(ruleset), .error = error};

    /* Built-in profiles go first wherever they were read, so that they yield to the user. */
    int result = add_statements(&compiler, true);
    if (result == 0)
        result = add_statements(&compiler, false);
    if (result == 0)
        *out = take_pointer(&compiler.rewrites);
    return result;
}

static void free_words(char **words)
{
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
}

void rewrites_free(struct rewrites *rewrites)
{
    if (!rewrites)
        return;
    for (size_t i = 0; i < rewrites->path_count; i++) {
        free(rewrites->paths[i].from);
        free(rewrites->paths[i].way);
        free(rewrites->paths[i].to);
    }
    for (size_t i = 0; i < rewrites->host_count; i++)
        free(rewrites->hosts[i].socket);
    for (size_t i = 0; i < rewrites->command_count; i++) {
        free(rewrites->commands[i].rewrite.program);
        free_words(rewrites->commands[i].rewrite.words);
    }
    trie_free(&rewrites->command_trie);
    free_words(rewrites->labels);
    free(rewrites->paths);
    free(rewrites->hosts);
    free(rewrites->commands);
    free(rewrites);
}

const struct rewrite_statement *rewrites_statement(const struct rewrites *rewrites,
                                                   const char *rule)
{
    for (size_t i = 0; rewrites->labels[i]; i++)
        if (rewrites->labels[i] == rule)
            return &rewrites->ruleset->rewrites[i];
    return NULL;
}

struct warner {
    void (*warn)(const char *rule, const char *text, void *context);
    void *context;
};

static void check_exists(struct warner warner, const char *rule, const char *target)
{
    struct stat status;

    if (stat(target, &status) == 0)
        return;

    AUTO_FREE char *text = errno == ENOENT ? must_format("the target %s does not exist", target)
                                           : must_format("cannot reach the target %s: %m", target);
    warner.warn(rule, text, warner.context);
}

/* Whatever link is still on a compiled target is one that compiling would not follow. */
static void check_target(struct warner warner, const char *rule, const char *target)
{
    AUTO_LINKS struct links links = {0};
    AUTO_ROUTE struct link_route route;

    links_follow(&links, target, &route);
    if (!route.link_count) {
        check_exists(warner, rule, target);
        return;
    }

    AUTO_FREE char *text = must_format(
        "the rewrite grants nothing beyond the link %s, since a run or a repository could have "
        "made it; if you mean its target, name that",
        route.links[0]);
    warner.warn(rule, text, warner.context);
}

void rewrites_each_warning(const struct rewrites *rewrites,
                           void (*warn)(const char *rule, const char *text, void *context),
                           void *context)
{
    struct warner warner = {warn, context};

    for (size_t i = 0; i < rewrites->path_count; i++)
        if (rewrites->paths[i].to)
            check_target(warner, rewrites->paths[i].rule, rewrites->paths[i].to);
    for (size_t i = 0; i < rewrites->host_count; i++)
        if (rewrites->hosts[i].socket)
            check_target(warner, rewrites->hosts[i].rewrite.rule, rewrites->hosts[i].socket);
    for (size_t i = 0; i < rewrites->command_count; i++)
        check_exists(warner, rewrites->commands[i].rewrite.rule,
                     rewrites->commands[i].rewrite.program);
}
