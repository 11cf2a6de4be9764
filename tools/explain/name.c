/* sysgate explain, for the kinds that go by a name. */
#include "tools/explain/name.h"

#include "base/text.h"
#include "rules/load/value.h"
#include "rules/syscalls.h"
#include "supervisor/calls/table.h"
#include "supervisor/gate/ssh_access.h"
#include "supervisor/secrets/vault.h"

static void find(struct explanation *explanation, enum kind kind, const char *name,
                 const char *refusal)
{
    struct decision decision = policy_decide(
        explanation->rules.policy, &(struct facts){kind, .name = name, .value = getenv(name),
                                                   .under = explanation->label.under});

    if (refusal)
        decision.ruling = (struct ruling){VERDICT_DENY, kind, .rule = RULE_REFUSED};
    decision.reason = refusal
                          ?: text_equal(decision.ruling.rule, RULE_VITAL) ? SYSCALL_VITAL_REASON
                                                                          : NULL;
    if (explanation_consider(explanation, kind, decision))
        value_escape(&explanation->pattern, name);
}

/* Only a section that the caller is under keeps a placeholder from it. */
static void explain_binding(struct explanation *explanation, const char *name)
{
    const struct rules *rules = &explanation->rules;
    const struct bound_secret *secret;

    for (size_t i = 0; (secret = vault_at(rules->vault, i)); i++) {
        if (!secret->variable || !text_equal(secret->variable, name))
            continue;

        struct ruling ruling = vault_judge(rules->policy, secret, explanation->label.under);
        if (ruling.verdict != VERDICT_ALLOW) {
            explanation->ruling = ruling;
            return;
        }
        if (!explanation->rewritten_by) {
            const struct statement *line = ruleset_rule_of(rules->ruleset, secret->binding);

            explanation->rewritten_by = policy_rule_of(rules->policy, line);
            explanation->ruling = (struct ruling){
                .kind = KIND_ENV, .rule = explanation->rewritten_by, .statement = line};
            explanation->note_label = "works at";
            buffer_add_text(&explanation->to, "a placeholder");
        }
        for (size_t k = 0; k < secret->host_count; k++) {
            buffer_add_text(&explanation->note, explanation->note.length ? " " : "");
            bound_host_format(&explanation->note, &secret->hosts[k]);
        }
    }
}

int explain_variable(struct explanation *explanation, enum kind kind, char **words)
{
    const struct ruleset *ruleset = explanation->rules.ruleset;
    const struct setting *setting = ruleset_setting(ruleset, words[0]);

    if (strchr(words[0], '='))
        return error_set(&explanation->error, EINVAL, "explain env takes a name, with no value");
    find(explanation, kind, words[0], NULL);
    explain_binding(explanation, words[0]);
    if (setting && !explanation->rewritten_by &&
        !(explanation->ruling.statement && explanation->ruling.statement->under)) {
        explanation->note_label = "set";
        buffer_format(&explanation->note, "by [env] at %s:%u, whatever is inherited",
                      ruleset->sources[setting->origin.source].name, setting->origin.line);
    }
    return 0;
}

/* A host goes by the name in its line, and by the one that ssh's settings give it. */
int explain_signature(struct explanation *explanation, enum kind kind, char **words)
{
    const struct ssh_access *access = explanation->gate.ssh;
    const char *name = words[0];
    const char *rule = access && text_equal(name, SSH_COMMITS) ? access->commits : NULL;

    buffer_add_text(&explanation->subject, name);
    for (size_t i = 0; access && i < access->host_count && !rule; i++) {
        const struct ssh_host *host = &access->hosts[i];

        if (text_equal(name, host->typed) || text_equal(name, host->name)) {
            rule = host->rule;
            find(explanation, kind, text_equal(name, host->name) ? host->typed : host->name, NULL);
        }
    }
    find(explanation, kind, name, rule ? NULL : "no ssh line of [secrets] names it");
    if (explanation->ruling.verdict == VERDICT_ALLOW)
        explanation->ruling = (struct ruling){.kind = kind, .rule = rule};
    return 0;
}

static void add_to_note(struct explanation *explanation, const char *label, const char *word)
{
    explanation->note_label = label;
    buffer_format(&explanation->note, "%s%s", explanation->note.length ? " " : "", word);
}

static int explain_group(struct explanation *explanation, const char *name)
{
    const struct syscall_group *group = NULL;
    int result = syscall_group_parse(name, &group, &explanation->error);

    for (int number = 0; result == 0 && number < SYSCALL_COUNT; number++) {
        const char *member = syscall_name(number);

        if (!member || !syscall_group_has(group, member))
            continue;
        find(explanation, KIND_SYSCALL, member, row_refusal(number));
        add_to_note(explanation, "calls", member);
    }
    if (explanation->ruling.verdict == VERDICT_ALLOW) {
        buffer_truncate(&explanation->object, 0);
        buffer_add_text(&explanation->object, name);
    }
    return result;
}

int explain_syscall(struct explanation *explanation, enum kind kind, char **words)
{
    const char *name = words[0];

    buffer_add_text(&explanation->subject, name);
    if (*name == '@')
        return explain_group(explanation, name);

    int number = syscall_parse(name, &explanation->error);
    if (number < 0)
        return number;
    find(explanation, kind, name, row_refusal(number));
    for (const struct syscall_group *group = syscall_groups; group->name; group++)
        if (syscall_group_has(group, name))
            add_to_note(explanation, "group", group->name);
    return 0;
}
