/* The rules on an agent's state, compiled apart so that no other allow can decide in their place.
 */
#include "rules/agent_state.h"

#include "base/array.h"
#include "base/text.h"

struct agent_state {
    struct ruleset ruleset; /* borrows all but its rules */
    struct policy *policy;
};

struct agent_state *agent_state_compile(const struct ruleset *ruleset)
{
    struct statement *rules = NULL;
    size_t count = 0;
    struct error ignored;

    for (size_t i = 0; i < ruleset->rule_count; i++) {
        if (!(ruleset->rules[i].marks & MARK_STATE))
            continue;
        rules = array_grow(rules, count, sizeof *rules);
        rules[count] = ruleset->rules[i];
        rules[count++].marks &= ~(unsigned)MARK_TEMP;
    }
    if (!count)
        return NULL;

    struct agent_state *state = must_allocate(1, sizeof *state);
    state->ruleset = *ruleset;
    state->ruleset.rules = rules;
    state->ruleset.rule_count = count;
    state->ruleset.under_count = 0;
    if (policy_compile(&state->ruleset, &state->policy, &ignored) == 0)
        return state;
    free(rules);
    free(state);
    return NULL;
}

/* Plans and memories are Markdown, which a later session takes as its instructions. */
bool agent_state_holds(const struct agent_state *state, const char *path)
{
    if (!state || text_equal(strrchr(path, '.') ?: "", ".md"))
        return false;

    struct ruling ruling =
        policy_judge_path(state->policy, KIND_WRITE, &(struct path_subject){.path = path});
    return ruling.verdict == VERDICT_ALLOW && !ruling.by_default;
}

bool agent_state_lies_in(const struct agent_state *state, const char *folder)
{
    return state && policy_write_allow_beneath(state->policy, folder);
}
