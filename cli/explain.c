/* sysgate explain: the verdict that a run would give, the rule behind it, and how to change it. */
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/advice.h"
#include "rules/bindings.h"
#include "rules/masks.h"
#include "supervisor/run/user.h"
#include "tools/explain/explanation.h"
#include "tools/explain/subject.h"

/* A rewrite is the verdict only if nothing stands in the way of its target. */
static bool is_rewritten(const struct explanation *explanation)
{
    return explanation->rewritten_by && explanation->ruling.verdict == VERDICT_ALLOW;
}

static const char *verdict_word(const struct explanation *explanation)
{
    return is_rewritten(explanation) ? "rewrite" : verdict_name(explanation->ruling.verdict);
}

/* Adds the deciding rule as it was written, with its section. */
static void add_rule_text(struct buffer *out, const struct explanation *explanation)
{
    const struct statement *statement = explanation->ruling.statement;
    const struct rewrite_statement *rewrite =
        rewrites_statement(explanation->rules.rewrites, explanation->ruling.rule);
    const struct binding *binding = ruleset_binding_of(explanation->rules.ruleset, statement);

    if (explanation->reason) {
        buffer_add_text(out, explanation->reason);
    } else if (binding) {
        buffer_add_text(out, "[secrets] ");
        binding_format(out, binding);
    } else if (rewrite) {
        buffer_add_text(out, "[rewrite] ");
        rewrite_format(out, rewrite);
    } else if (statement && statement->marks & MARK_MASKED) {
        buffer_add_text(out, "[rewrite] ");
        rewrite_format(
            out, &(struct rewrite_statement){.from = statement->pattern, .to = MASKED_TARGET});
    } else if (statement) {
        buffer_add_byte(out, '[');
        statement_format_section(out, statement);
        buffer_add_text(out, "] ");
        statement_format(out, statement);
    }
}

static const char *reason_of(const struct explanation *explanation)
{
    return explanation->ruling.statement ? explanation->ruling.statement->reason : NULL;
}

static const char *warning_of(const struct explanation *explanation, enum kind kind)
{
    const char *subject = buffer_text(&explanation->subject);
    AUTO_FREE char *endpoint = must_format("%s%s", *subject == '/' ? "unix:" : "", subject);

    return kind == KIND_CONNECT ? advice_warning(endpoint) : NULL;
}

static void add_detail(struct buffer *out, const char *label, const char *text)
{
    buffer_format(out, "  %s: ", label);
    text_escape(out, text);
    buffer_add_byte(out, '\n');
}

static void add_text(struct buffer *out, const struct explanation *explanation, enum kind kind,
                     const char *rule_text, const char *remedy)
{
    const char *object = buffer_text(&explanation->object);
    AUTO_FREE char *rule =
        must_format("%s%s%s", explanation->ruling.rule, *rule_text ? "  " : "", rule_text);

    buffer_format(out, "%s %s ", verdict_word(explanation), kind_name(kind));
    text_escape(out, buffer_text(&explanation->subject));
    buffer_add_byte(out, '\n');
    if (explanation->rewritten_by)
        add_detail(out, "to", buffer_text(&explanation->to));
    if (!is_rewritten(explanation) && !text_equal(object, buffer_text(&explanation->subject)) &&
        !text_equal(object, buffer_text(&explanation->to)))
        add_detail(out, "by way of", object);
    add_detail(out, "rule", rule);
    if (reason_of(explanation))
        add_detail(out, "reason", reason_of(explanation));
    if (warning_of(explanation, kind))
        add_detail(out, "warning", warning_of(explanation, kind));
    if (explanation->note_label)
        add_detail(out, explanation->note_label, buffer_text(&explanation->note));
    if (remedy)
        add_detail(out, "to permit it", remedy);
}

static void add_json(struct buffer *out, const struct explanation *explanation, enum kind kind,
                     const char *rule_text, const char *remedy)
{
    json_begin_object(out, NULL);
    json_add_text(out, "verdict", verdict_word(explanation));
    json_add_text(out, "kind", kind_name(kind));
    json_add_text(out, "subject", buffer_text(&explanation->subject));
    json_add_text(out, "to", explanation->to.data);
    json_add_text(out, "matched", buffer_text(&explanation->object));
    json_add_text(out, "rule", explanation->ruling.rule);
    json_add_text(out, "text", rule_text);
    json_add_text(out, "reason", reason_of(explanation));
    json_add_text(out, "warning", warning_of(explanation, kind));
    json_add_text(out, "remedy", remedy);
    if (explanation->note_label)
        json_add_text(out, explanation->note_label, buffer_text(&explanation->note));
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

static int print_finding(const struct explanation *explanation, enum kind kind, bool json)
{
    static const int statuses[] = {[VERDICT_ALLOW] = 0, [VERDICT_DENY] = 1, [VERDICT_ASK] = 2};
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer rule_text = {0};
    AUTO_BUFFER struct buffer remedy = {0};

    add_rule_text(&rule_text, explanation);
    if (explanation->ruling.verdict != VERDICT_ALLOW && !explanation->reason)
        policy_remedy(explanation->rules.policy, &explanation->ruling, explanation->checked,
                      buffer_text(&explanation->pattern), &remedy);
    (json ? add_json : add_text)(&out, explanation, kind, buffer_text(&rule_text), remedy.data);
    return view_print(&out, statuses[explanation->ruling.verdict]);
}

static int open_rules(struct explanation *explanation, const struct invocation *invocation)
{
    static struct login user;
    const char *named = option_value(invocation, "user");
    struct rule_request request = invocation->rules;
    int result = named ? user_find(named, &user, &explanation->error) : 0;

    request.home = user.home;
    request.user = user.identity.uid;
    return result < 0 ? result : view_open(&request, &explanation->rules, &explanation->error);
}

/* A section's own text will do, as a record's `under` has it; so will a command that it matches. */
static int go_under(struct explanation *explanation, const char *command)
{
    const struct rules *rules = &explanation->rules;
    AUTO_FREE char *line = must_copy(command);
    AUTO_FREE char **words = NULL;
    uint64_t set = 0;
    int result = subject_split_words(line, &words, &explanation->error);

    if (result < 0)
        return result;
    for (size_t i = 0; i < rules->ruleset->under_count; i++)
        set |= (uint64_t)text_equal(command, rules->ruleset->unders[i].command) << i;
    set |= policy_match_under(rules->policy, path_base_name(words[0]), words);
    if (!set)
        say("no section holds under %s", command);
    explanation->label.under |= set;
    return 0;
}

/* Returns the kind. */
static int explain(struct explanation *explanation, const struct invocation *invocation)
{
    char **words = invocation->operands + 1;
    int kind = kind_parse(invocation->operands[0], &explanation->error);

    if (kind < 0)
        return kind;
    if (!*words[0])
        return error_set(&explanation->error, EINVAL, "the subject is empty");
    if (words[1] && kind != KIND_COMMAND && (kind != KIND_REQUEST || words[2]))
        return error_set(&explanation->error, EINVAL,
                         "explain takes one subject; quote it if it holds spaces");

    int result = open_rules(explanation, invocation);
    for (size_t i = 0; i < invocation->option_count && result == 0; i++)
        if (text_equal(invocation->options[i].name, "under"))
            result = go_under(explanation, invocation->options[i].value);
    if (result < 0)
        return result;
    result = explanation_find(explanation, (enum kind)kind, words);
    if (is_rewritten(explanation))
        explanation->ruling = (struct ruling){.rule = explanation->rewritten_by};
    return result < 0 ? result : kind;
}

static int run_explain(const struct invocation *invocation)
{
    CLEANUP(explanation_free) struct explanation explanation = {0};
    int kind = explain(&explanation, invocation);

    if (kind < 0)
        return error_report(&explanation.error);
    return print_finding(&explanation, (enum kind)kind, option_given(invocation, "json"));
}

const struct command command_explain = {
    .name = "explain",
    .operands = "KIND SUBJECT",
    .summary = "say what the rules would decide, and why",
    .example = "sysgate explain read ~/.ssh/id_ed25519",
    .options =
        (const struct option_row[]){
            {"user", 0, "NAME", "as for run: take ~ to be this user's home; for root"},
            {"under", 0, "COMMAND",
             "ask for a program that this command has started; repeat to nest"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .run = run_explain,
};
