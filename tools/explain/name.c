/* sysgate explain, for the kinds that go by a name. */
#include "tools/explain/name.h"

#include "base/text.h"
#include "rules/load/value.h"
#include "rules/syscalls.h"
#include "supervisor/calls/table.h"

static void find(struct inquiry *inquiry, struct ruling ruling, const char *name,
                 const char *reason)
{
    if (inquiry->ruling.rule && ruling.verdict <= inquiry->ruling.verdict)
        return;
    inquiry->ruling = ruling;
    inquiry->checked = ruling.kind;
    inquiry->reason = reason;
    buffer_truncate(&inquiry->object, 0);
    buffer_truncate(&inquiry->pattern, 0);
    buffer_add_text(&inquiry->object, name);
    value_escape(&inquiry->pattern, name);
}

int explain_variable(struct inquiry *inquiry, enum kind kind, char **words)
{
    const struct ruleset *ruleset = inquiry->rules.ruleset;
    const struct setting *setting = ruleset_setting(ruleset, words[0]);

    (void)kind;
    if (strchr(words[0], '='))
        return error_set(&inquiry->error, EINVAL, "explain env takes a name, with no value");
    buffer_add_text(&inquiry->subject, words[0]);
    find(inquiry, policy_judge_variable(inquiry->rules.policy, words[0]), words[0], NULL);
    if (setting) {
        inquiry->note_label = "set";
        buffer_format(&inquiry->note, "by [env] at %s:%u, whatever is inherited",
                      ruleset->sources[setting->origin.source].name, setting->origin.line);
    }
    return 0;
}

static void check_call(struct inquiry *inquiry, int number, const char *name)
{
    const struct ruling refused = {VERDICT_DENY, KIND_SYSCALL, .rule = RULE_REFUSED};
    const char *refusal = row_refusal(number);

    if (refusal)
        find(inquiry, refused, name, refusal);
    else
        find(inquiry, policy_judge_syscall(inquiry->rules.policy, name), name,
             syscall_is_vital(name) ? SYSCALL_VITAL_REASON : NULL);
}

static void add_to_note(struct inquiry *inquiry, const char *label, const char *word)
{
    inquiry->note_label = label;
    buffer_format(&inquiry->note, "%s%s", inquiry->note.length ? " " : "", word);
}

static int explain_group(struct inquiry *inquiry, const char *name)
{
    const struct syscall_group *group = NULL;
    int result = syscall_group_parse(name, &group, &inquiry->error);

    for (int number = 0; result == 0 && number < SYSCALL_COUNT; number++) {
        const char *member = syscall_name(number);

        if (!member || !syscall_group_has(group, member))
            continue;
        check_call(inquiry, number, member);
        add_to_note(inquiry, "calls", member);
    }
    if (inquiry->ruling.verdict == VERDICT_ALLOW) {
        buffer_truncate(&inquiry->object, 0);
        buffer_add_text(&inquiry->object, name);
    }
    return result;
}

int explain_syscall(struct inquiry *inquiry, enum kind kind, char **words)
{
    const char *name = words[0];

    (void)kind;
    buffer_add_text(&inquiry->subject, name);
    if (*name == '@')
        return explain_group(inquiry, name);

    int number = syscall_parse(name, &inquiry->error);
    if (number < 0)
        return number;
    check_call(inquiry, number, name);
    for (const struct syscall_group *group = syscall_groups; group->name; group++)
        if (syscall_group_has(group, name))
            add_to_note(inquiry, "group", group->name);
    return 0;
}
