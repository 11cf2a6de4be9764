/* Compiles the sections that hold under a command, and tells which of them a program opens. */
#include "rules/under.h"

#include "base/memory.h"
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
};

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
    return policy_compile(&out->alone, &out->matcher, error)
               ?: policy_compile_under(policy, &out->lenient, under->command, &out->rules, error);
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
