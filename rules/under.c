/* Compiles the sections that hold under a command, and tells which of them a program opens. */
#include "rules/under.h"

#include "base/array.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "rules/match/compiled.h"

enum {
    MOST_NAMES = 256
};

struct compiled_under {
    struct ruleset lenient; /* borrows all but its defaults */
    struct policy *rules;

    /* The command is matched as the one line of a [deny] would be. */
    struct statement command;
    struct ruleset alone;
    struct policy *matcher;

    /* And so are the commands that it spares. */
    struct ruleset own;
    struct policy *own_matcher;
};

/* To spare a command is to make an exception, which reaches only its file and the profiles. */
static bool may_spare(const struct ruleset *ruleset, const struct statement *own)
{
    for (size_t i = 0; i < ruleset->rule_count; i++) {
        const struct statement *rule = &ruleset->rules[i];

        if (rule->under == own->under && !rule->exception && !(rule->marks & MARK_OWN) &&
            rule->source != own->source && !ruleset->sources[rule->source].built_in &&
            statement_role(ruleset, rule) != SOURCE_UNTRUSTED)
            return false;
    }
    return true;
}

static int compile_own(const struct ruleset *ruleset, const struct under *under,
                       struct compiled_under *out, struct error *error)
{
    struct ruleset *own = &out->own;

    *own = out->alone;
    own->rules = NULL;
    own->rule_count = 0;
    for (size_t i = 0; under->marks & MARK_OWN && i < ruleset->rule_count; i++) {
        struct statement rule = ruleset->rules[i];

        if (rule.under != under->command || !(rule.marks & MARK_OWN) || !may_spare(ruleset, &rule))
            continue;
        own->rules = array_grow(own->rules, own->rule_count, sizeof *own->rules);
        own->rules[own->rule_count++] =
            (struct statement){rule.source,  rule.line,      VERDICT_ALLOW,
                               KIND_COMMAND, rule.exception, .pattern = rule.pattern};
    }
    return own->rule_count ? policy_compile(own, &out->own_matcher, error) : 0;
}

static int compile_one(struct policy *policy, const struct under *under, struct compiled_under *out,
                       struct error *error)
{
    const struct ruleset *ruleset = policy->ruleset;

    out->command = (struct statement){under->origin.source, under->origin.line, VERDICT_DENY,
                                      KIND_COMMAND, .pattern = under->command};
    out->alone = (struct ruleset){.workspace = ruleset->workspace,
                                  .sources = ruleset->sources,
                                  .source_count = ruleset->source_count,
                                  .rules = &out->command,
                                  .rule_count = 1};
    out->lenient = *ruleset;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        out->lenient.defaults[kind].verdict = VERDICT_ALLOW;

    int result =
        policy_compile(&out->alone, &out->matcher, error)
            ?: policy_compile_under(policy, &out->lenient, under->command, &out->rules, error);
    if (result < 0)
        return result;
    out->rules->under_bit = UINT64_C(1) << (under - ruleset->unders);
    return compile_own(ruleset, under, out, error);
}

int under_compile(struct policy *policy, struct error *error)
{
    const struct ruleset *ruleset = policy->ruleset;
    int result = 0;

    if (ruleset->under_count)
        policy->unders = must_allocate(ruleset->under_count, sizeof *policy->unders);
    for (size_t i = 0; i < ruleset->under_count && result == 0; i++)
        result = compile_one(policy, &ruleset->unders[i], &policy->unders[i], error);
    return result;
}

void under_free(struct policy *policy)
{
    for (size_t i = 0; policy->unders && i < policy->ruleset->under_count; i++) {
        policy_free(policy->unders[i].rules);
        policy_free(policy->unders[i].matcher);
        policy_free(policy->unders[i].own_matcher);
        free(policy->unders[i].own.rules);
    }
    free(policy->unders);
}

static size_t own_size(const struct policy *policy)
{
    size_t size = policy->entry_count;

    for (size_t i = 0; i < TRIE_COUNT; i++)
        size += policy->tries[i].edges.count;
    return size;
}

size_t under_size(const struct policy *policy)
{
    size_t size = own_size(policy);

    for (size_t i = 0; i < policy->ruleset->under_count; i++)
        size += own_size(policy->unders[i].rules) + own_size(policy->unders[i].matcher);
    return size;
}

const struct policy *policy_next_under(const struct policy *policy, uint64_t *set)
{
    size_t index = *set ? (size_t)__builtin_ctzll(*set) : SIZE_MAX;

    if (!policy->unders || index >= policy->ruleset->under_count)
        return NULL;
    *set &= *set - 1;
    return policy->unders[index].rules;
}

uint64_t policy_match_under(const struct policy *policy, const char *name, char *const *argv)
{
    uint64_t set = 0;

    for (size_t i = 0; i < policy->ruleset->under_count; i++)
        if (!policy_judge_command(policy->unders[i].matcher, name, name, argv).by_default)
            set |= UINT64_C(1) << i;
    return set;
}

uint64_t policy_match_own(const struct policy *policy, const char *name, char *const *argv)
{
    uint64_t set = 0;

    for (size_t i = 0; i < policy->ruleset->under_count; i++) {
        const struct policy *matcher = policy->unders[i].own_matcher;

        if (matcher && !policy_judge_command(matcher, name, name, argv).by_default)
            set |= UINT64_C(1) << i;
    }
    return set;
}

uint64_t policy_under_bit(const struct policy *sections)
{
    return sections->under_bit;
}

size_t ruleset_under_index(const struct ruleset *ruleset, const char *command)
{
    size_t index = 0;

    while (index < ruleset->under_count && ruleset->unders[index].command != command)
        index++;
    return index;
}

/* The rules tell a temp folder from a workspace or a HOME that lies in one. */
bool policy_is_inside(const struct policy *policy, const char *folder, const char *path)
{
    if (folder && path_beneath(path, folder))
        return true;

    const struct statement *rule =
        policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).statement;
    return rule && rule->marks & MARK_TEMP;
}

uint64_t ruleset_unders_for(const struct ruleset *ruleset, enum kind kind)
{
    unsigned bearing = 0;
    uint64_t set = 0;

    for (enum kind each = 0; each < KIND_COUNT; each++)
        if (statement_bears_on(&(struct statement){.verdict = VERDICT_DENY, .kind = each}, kind))
            bearing |= 1U << each;
    for (size_t i = 0; i < ruleset->under_count; i++)
        if (ruleset->unders[i].kinds & bearing)
            set |= UINT64_C(1) << i;
    return set;
}

void ruleset_under_names(const struct ruleset *ruleset, struct buffer *out)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct error ignored; /* compiling has reported it */
    struct form form;
    size_t count = 0;

    for (size_t i = 0; i < ruleset->under_count; i++) {
        if (pattern_parse_command(&pattern, ruleset->unders[i].command, &ignored) < 0)
            continue;
        while (count < MOST_NAMES && pattern_next_form(&pattern, &form)) {
            if (form.steps[0].type != STEP_LITERAL || string_list_has(out, form.steps[0].text))
                continue;
            string_list_add(out, form.steps[0].text);
            count++;
        }
    }
}
