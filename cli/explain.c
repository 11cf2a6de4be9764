/* sysgate explain: the verdict that a run would give, the rule behind it, and how to change it. */
#include "base/json.h"
#include "base/memory.h"
#include "base/mount_table.h"
#include "base/text.h"
#include "cli/command.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/run/caches.h"
#include "supervisor/run/user.h"
#include "tools/explain/inquiry.h"

/* A rewrite is the verdict only if nothing stands in the way of its target. */
static bool is_rewritten(const struct inquiry *inquiry)
{
    return inquiry->rewritten_by && inquiry->ruling.verdict == VERDICT_ALLOW;
}

static const char *verdict_word(const struct inquiry *inquiry)
{
    return is_rewritten(inquiry) ? "rewrite" : verdict_name(inquiry->ruling.verdict);
}

/* Adds the deciding rule as it was written, with its section. */
static void add_rule_text(struct buffer *out, const struct inquiry *inquiry)
{
    const struct statement *statement = inquiry->ruling.statement;
    const struct rewrite_statement *rewrite =
        rewrites_statement(inquiry->rules.rewrites, inquiry->ruling.rule);

    if (inquiry->reason) {
        buffer_add_text(out, inquiry->reason);
    } else if (rewrite) {
        buffer_add_text(out, "[rewrite] ");
        rewrite_format(out, rewrite);
    } else if (statement) {
        buffer_format(out, "[%s] ", view_section(statement));
        statement_format(out, statement);
    }
}

static void add_detail(struct buffer *out, const char *label, const char *text)
{
    buffer_format(out, "  %s: ", label);
    text_escape(out, text);
    buffer_add_byte(out, '\n');
}

static void add_text(struct buffer *out, const struct inquiry *inquiry, enum kind kind,
                     const char *rule_text, const char *remedy)
{
    const char *object = buffer_text(&inquiry->object);
    AUTO_FREE char *rule =
        must_format("%s%s%s", inquiry->ruling.rule, *rule_text ? "  " : "", rule_text);

    buffer_format(out, "%s %s ", verdict_word(inquiry), kind_name(kind));
    text_escape(out, buffer_text(&inquiry->subject));
    buffer_add_byte(out, '\n');
    if (inquiry->rewritten_by)
        add_detail(out, "to", buffer_text(&inquiry->to));
    if (!is_rewritten(inquiry) && !text_equal(object, buffer_text(&inquiry->subject)) &&
        !text_equal(object, buffer_text(&inquiry->to)))
        add_detail(out, "by way of", object);
    add_detail(out, "rule", rule);
    if (inquiry->note_label)
        add_detail(out, inquiry->note_label, buffer_text(&inquiry->note));
    if (remedy)
        add_detail(out, "to permit it", remedy);
}

static void add_json(struct buffer *out, const struct inquiry *inquiry, enum kind kind,
                     const char *rule_text, const char *remedy)
{
    json_begin_object(out, NULL);
    json_add_text(out, "verdict", verdict_word(inquiry));
    json_add_text(out, "kind", kind_name(kind));
    json_add_text(out, "subject", buffer_text(&inquiry->subject));
    json_add_text(out, "to", inquiry->to.data);
    json_add_text(out, "matched", buffer_text(&inquiry->object));
    json_add_text(out, "rule", inquiry->ruling.rule);
    json_add_text(out, "text", rule_text);
    json_add_text(out, "remedy", remedy);
    if (inquiry->note_label)
        json_add_text(out, inquiry->note_label, buffer_text(&inquiry->note));
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

static int print_finding(const struct inquiry *inquiry, enum kind kind, bool json)
{
    static const int statuses[] = {[VERDICT_ALLOW] = 0, [VERDICT_DENY] = 1, [VERDICT_ASK] = 2};
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer rule_text = {0};
    AUTO_BUFFER struct buffer remedy = {0};

    add_rule_text(&rule_text, inquiry);
    if (inquiry->ruling.verdict != VERDICT_ALLOW && !inquiry->reason)
        policy_remedy(inquiry->rules.policy, &inquiry->ruling, inquiry->checked,
                      buffer_text(&inquiry->pattern), &remedy);
    (json ? add_json : add_text)(&out, inquiry, kind, buffer_text(&rule_text), remedy.data);
    return view_print(&out, statuses[inquiry->ruling.verdict]);
}

static int open_rules(struct inquiry *inquiry, const struct invocation *invocation)
{
    static struct login user;
    const char *named = option_value(invocation, "user");
    struct rule_request request = invocation->rules;
    int result = named ? user_find(named, &user, &inquiry->error) : 0;

    request.home = user.home;
    request.user = user.identity.uid;
    return result < 0 ? result : view_open(&request, &inquiry->rules, &inquiry->error);
}

/* Returns the kind. */
static int inquire(struct inquiry *inquiry, const struct invocation *invocation)
{
    char **words = invocation->operands + 1;
    int kind = kind_parse(invocation->operands[0], &inquiry->error);

    if (kind < 0)
        return kind;
    if (!*words[0])
        return error_set(&inquiry->error, EINVAL, "the subject is empty");
    if (words[1] && kind != KIND_COMMAND)
        return error_set(&inquiry->error, EINVAL,
                         "explain takes one subject; quote it if it holds spaces");

    int result = open_rules(inquiry, invocation);
    if (result < 0)
        return result;
    mount_table_load();
    temp_prepare(inquiry->rules.ruleset, inquiry->rules.policy);
    caches_preview(inquiry->rules.ruleset, inquiry->rules.policy);
    inquiry->guard = self_protection_create(inquiry->rules.ruleset, inquiry->rules.policy);

    if (inquiry->rules.ruleset->starters_home)
        setenv("HOME", inquiry->rules.ruleset->home, true);

    /* A run looks for its program where the command would. */
    const struct setting *path = ruleset_setting(inquiry->rules.ruleset, "PATH");
    if (path)
        setenv("PATH", path->value, true);
    result = inquiry_check(inquiry, (enum kind)kind, words);
    if (is_rewritten(inquiry))
        inquiry->ruling = (struct ruling){.rule = inquiry->rewritten_by};
    return result < 0 ? result : kind;
}

static int run_explain(const struct invocation *invocation)
{
    CLEANUP(inquiry_free) struct inquiry inquiry = {0};
    int kind = inquire(&inquiry, invocation);

    if (kind < 0)
        return error_report(&inquiry.error);
    return print_finding(&inquiry, (enum kind)kind, option_given(invocation, "json"));
}

const struct command command_explain = {
    .name = "explain",
    .operands = "KIND SUBJECT",
    .summary = "say what the rules would decide, and why",
    .example = "sysgate explain read .env",
    .options =
        (const struct option_row[]){
            {"user", 0, "NAME", "as for run: take ~ to be this user's home; for root"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .run = run_explain,
};
