/* Compiles and matches command rewrites. */
#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/rewrite_parts.h"

enum {
    MOST_WORDS = 64,       /* on the left of one rewrite */
    MOST_WILD_WORDS = 128, /* in all the forms that have a wildcard */
    MOST_WORDS_IN_ALL = 100000,
};

/* A walk that overflowed could miss a rewrite, and the real command would run. */
_Static_assert(MOST_WORDS + MOST_WILD_WORDS < MOST_LIVE_NODES, "every walk must fit");

/* Relative folders are passed over: what they hold depends on where sysgate was started. */
static char *search_path(const char *name)
{
    /* The rewrite must hold all the same, so that its exec fails and the original does not run. */
    return file_find_program(name, true) ?: must_format("/usr/bin/%s", name);
}

static char *locate(const struct ruleset *ruleset, const char *word, bool from_home)
{
    if (from_home)
        return must_format("%s%s", ruleset->home, word + strlen("~"));
    if (!strchr(word, '/'))
        return search_path(word);
    return *word == '/' ? must_copy(word) : must_format("%s/%s", ruleset->workspace, word);
}

static int parse_target(struct rewrite_compiler *compiler, const char *text,
                        struct command_rewrite *out)
{
    const struct ruleset *ruleset = compiler->rewrites->ruleset;
    bool from_home = text_after(text, "~/");
    /* The first word of a pattern cannot be a path, so the target is read as arguments. */
    AUTO_FREE char *line = must_format("program %s", text);
    AUTO_PATTERN struct pattern pattern = {0};
    struct form form;

    int result = pattern_parse_command(&pattern, line, compiler->error);
    if (result < 0)
        return result;
    if (!pattern.outright || !pattern_next_form(&pattern, &form))
        return error_set(compiler->error, EINVAL,
                         "the target has no wildcard or braces, and the other arguments follow it "
                         "anyway; put quotes round a word to pass it as it is");
    if (form.step_count < 2 || !*form.steps[1].text)
        return error_set(compiler->error, EINVAL, "the target names no program");
    if (from_home && !ruleset->home)
        return error_set(compiler->error, EINVAL,
                         "there is no home folder; set HOME, or write a full path");

    const char *first = form.steps[1].text;
    out->program = locate(ruleset, first, from_home);
    out->words = must_allocate(form.step_count, sizeof *out->words);
    /* A program may look for itself by its first word, from any working directory. */
    out->words[0] = must_copy(strchr(first, '/') ? out->program : first);
    for (size_t i = 2; i < form.step_count; i++)
        out->words[i - 1] = must_copy(form.steps[i].text);
    return 0;
}

static int add_form(struct rewrite_compiler *compiler, const struct form *form, uint32_t index)
{
    struct trie *trie = &compiler->rewrites->command_trie;
    bool wild = false;

    for (size_t i = 0; i < form->step_count; i++)
        wild |= form->steps[i].type != STEP_LITERAL;
    compiler->command_words += form->step_count;
    compiler->wild_command_words += wild ? form->step_count : 0;
    if (form->step_count > MOST_WORDS || compiler->wild_command_words > MOST_WILD_WORDS ||
        compiler->command_words > MOST_WORDS_IN_ALL)
        return error_set(compiler->error, E2BIG,
                         "too many words to match: the limit is %d in one rewrite, %d in all those "
                         "with a wildcard, and %d in all",
                         MOST_WORDS, MOST_WILD_WORDS, MOST_WORDS_IN_ALL);

    uint32_t node = trie_add_form(trie, form);
    trie->nodes[node].value = index;
    return 0;
}

int rewrite_add_command(struct rewrite_compiler *compiler,
                        const struct rewrite_statement *statement)
{
    struct rewrites *rewrites = compiler->rewrites;
    struct command_rule rule = {.rewrite.rule = compiler->rule};
    AUTO_PATTERN struct pattern pattern = {0};
    struct form form;

    int result = pattern_parse_command(&pattern, statement->from, compiler->error);
    if (result == 0)
        result = parse_target(compiler, statement->to, &rule.rewrite);
    if (result < 0)
        return result;

    size_t index = rewrites->command_count++;
    rule.outright = pattern.outright;
    rewrites->commands = array_grow(rewrites->commands, index, sizeof *rewrites->commands);
    rewrites->commands[index] = rule;
    while (result == 0 && pattern_next_form(&pattern, &form))
        result = add_form(compiler, &form, (uint32_t)index);
    return result;
}

struct command_match {
    const struct command_rule *rule;
    size_t words;
};

static bool outranks(struct command_match a, struct command_match b)
{
    if (!b.rule || a.words != b.words)
        return a.words > b.words;
    return a.rule->outright != b.rule->outright ? a.rule->outright : a.rule > b.rule;
}

static void match_as(const struct rewrites *rewrites, const char *path, char *const *arguments,
                     struct command_match *best)
{
    struct trie_walk walk;

    trie_walk_start(&walk, &rewrites->command_trie);
    trie_walk_word(&walk, path_base_name(path));
    for (; *arguments && (walk.reached.count || walk.runs.count); arguments++)
        trie_walk_word(&walk, *arguments);

    for (const struct trie_hit *hit = walk.hits; hit < walk.hits + walk.hit_count; hit++) {
        /* A "*" takes as few words as it can, but the program's name is always replaced. */
        struct command_match match = {&rewrites->commands[walk.trie->nodes[hit->node].value],
                                      hit->first ? hit->first : 1};

        if (outranks(match, *best))
            *best = match;
    }
}

const struct command_rewrite *rewrites_match_command(const struct rewrites *rewrites,
                                                     const char *program, const char *invoked,
                                                     char *const *argv, size_t *matched)
{
    char *const *arguments = argv[0] ? argv + 1 : argv;
    struct command_match best = {0};

    match_as(rewrites, invoked, arguments, &best);
    if (program)
        match_as(rewrites, program, arguments, &best);
    if (!best.rule)
        return NULL;
    *matched = argv[0] ? best.words : 0;
    return &best.rule->rewrite;
}
