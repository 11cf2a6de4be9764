/* sysgate learn: prints the rules that recorded runs would need. */
#include "tools/learn/learn.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/bindings.h"
#include "tools/learn/recall.h"
#include "tools/log/run_logs.h"

enum {
    LONGEST_QUOTATION = 70,
    MOST_RUNS_NAMED = 10,
    COMMENT_COLUMN = 44,
    OUTPUT_LIMIT = 1 << 30,
};

static const char *const headings[KIND_COUNT] = {
    [KIND_READ] = "Read",
    [KIND_WRITE] = "Written, which allows reading too",
    [KIND_EXEC] = "Run, which allows reading too",
    [KIND_CONNECT] = "Contacted",
    [KIND_LISTEN] = "Listened on",
    [KIND_DELETE] = "Removed",
    [KIND_COMMAND] = "Commands",
    [KIND_SYSCALL] = "System calls",
    [KIND_REQUEST] = "Requested",
};

static void add_quotation(struct buffer *out, const char *text)
{
    size_t length = strnlen(text, LONGEST_QUOTATION);

    while (length && (text[length] & 0xc0) == 0x80)
        length--;

    AUTO_FREE char *start = must_copy_bytes(text, length);
    text_escape(out, start);
    buffer_add_text(out, text[length] ? "..." : "");
}

static void name_run(struct buffer *out, const struct entry *start)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!entry_bytes(start, "id", &text))
        buffer_add_text(&text, "a log with no start record");
    buffer_add_text(&text, "  ");
    entry_command(start, &text);
    buffer_add_text(out, ";   ");
    add_quotation(out, text.data);
    buffer_add_byte(out, '\n');
}

/* Adds to the string list the lines of [secrets] that the run had. */
static void note_secrets(struct buffer *lines, const struct entry *start)
{
    struct cursor rules = scan_array(entry_get(start, "rules"));

    for (struct span rule; scan_next_element(&rules, &rule);) {
        AUTO_BUFFER struct buffer text = {0};

        if (scan_is_text(scan_find(rule, "section"), "secrets") &&
            scan_text(scan_find(rule, "text"), &text))
            string_list_add_once(lines, buffer_text(&text));
    }
}

/* A log shows that a secret was bound, and not that it should be. Those of flags are meant. */
static void add_secrets(struct buffer *out, const struct buffer *had, const struct ruleset *ruleset)
{
    AUTO_BUFFER struct buffer lines = {0}, in_force = {0};

    for (size_t i = 0; i < ruleset->binding_count; i++) {
        const struct binding *binding = &ruleset->bindings[i];
        AUTO_BUFFER struct buffer line = {0};

        binding_format(&line, binding);
        string_list_add(&in_force, line.data);
        if (text_equal(ruleset->sources[binding->origin.source].name, "flags"))
            buffer_format(&lines, "%s\n", line.data);
    }
    FOR_EACH_STRING(line, had) {
        if (string_list_has(&in_force, line))
            continue;
        buffer_add_text(&lines, "; ");
        text_escape(&lines, line);
        buffer_add_byte(&lines, '\n');
    }
    if (lines.length)
        buffer_format(out, "\n[secrets]\n%s", lines.data);
}

/* Returns an exit status. */
static int study(const struct invocation *invocation, const char *log, size_t index,
                 struct rules *rules, struct learner **learner, struct buffer *secrets,
                 struct buffer *out)
{
    AUTO_RECALL struct recall recall = {.traversal = TRAVERSAL_CLOSED};
    struct rule_request request = invocation->rules;
    struct error error;

    request.keeps_secrets = true;
    if (recall_open(&recall, log, &request, rules, &error) < 0 ||
        (!*learner && learner_create(rules->ruleset, rules->policy, learner, &error) < 0))
        return error_report(&error);
    if (index < MOST_RUNS_NAMED)
        name_run(out, &recall.first);
    note_secrets(secrets, &recall.first);
    for (struct recalled call; recall_next(&recall, &call);)
        for (size_t i = 0; i < call.count; i++)
            learner_take(*learner, &call.needs[i]);
    if (index < MOST_RUNS_NAMED && recall.traversal.fast)
        buffer_add_text(out, ";     under --fast: its reads may be missing, or made up\n");
    if (recall.rewritten)
        say("calls that a rewrite redirected are left out, so keep the rewrites that %s had",
            recall.traversal.path);
    return recall_conclude(&recall);
}

/* What flags chose goes into the file, so that it needs them no more. They are known to be valid.
 */
static void add_opening(struct buffer *out, const struct rule_request *request,
                        const struct ruleset *ruleset)
{
    AUTO_BUFFER struct buffer sources = {0};

    view_sources(&sources, ruleset);
    buffer_format(out, "; They add to: %s. Review them: a run can do more than it needs to.\n",
                  buffer_text(&sources));
    for (const struct rule_flag *flag = request->flags; flag < request->flags + request->flag_count;
         flag++) {
        const char *name = flag->value + (flag->value[0] == '@');

        if (text_equal(flag->name, "base"))
            buffer_format(out, "base = %s\n", name);
        else if (text_equal(flag->name, "include") && !text_equal(name, SECRETS_PROFILE))
            buffer_format(out, "include = @%s\n", name);
    }
    if (ruleset_has_profile(ruleset, SECRETS_PROFILE))
        buffer_add_text(out, "include = @" SECRETS_PROFILE "\n");
    buffer_add_text(out, "\n[allow]\n");
}

static void add_learned_rule(struct buffer *out, const struct learned_rule *learned)
{
    const char *remark = learned->withheld ? learned->withheld : learned->note;
    size_t start = out->length;

    buffer_add_text(out, learned->withheld ? "; " : "");
    statement_format_key(out, &(struct statement){.kind = learned->kind, .marks = learned->marks});
    buffer_format(out, " = %s", learned->pattern);
    buffer_format(out, "%*s ; ", (int)(COMMENT_COLUMN - MIN(out->length - start, COMMENT_COLUMN)),
                  "");
    add_quotation(out, learned->program);
    if (learned->subjects > 1)
        buffer_format(out, ", %zu paths", learned->subjects);
    if (remark) {
        buffer_add_text(out, ": ");
        text_escape(out, remark);
    }
    buffer_add_byte(out, '\n');
}

static const char *heading_of(const struct learned_rule *learned)
{
    static const char used[] = "Used, but not granted. Uncomment only what the work should have";
    static const char unset[] = "Variables that it did not get, and may not need";
    static const char stopped[] =
        "Stopped under a command, where only an exception lets it through";

    if (learned->under)
        return stopped;
    if (!learned->withheld)
        return headings[learned->kind];
    return learned->kind == KIND_ENV ? unset : used;
}

static void add_learned_rules(struct buffer *out, const struct learned_rules *learned_rules)
{
    for (size_t i = 0; i < learned_rules->count; i++) {
        const struct learned_rule *learned = &learned_rules->items[i],
                                  *last = i ? learned - 1 : NULL;

        if (!last || heading_of(last) != heading_of(learned))
            buffer_format(out, "%s; %s.\n", last ? "\n" : "", heading_of(learned));
        add_learned_rule(out, learned);
    }
    if (learned_rules->count == 0)
        buffer_add_text(out, "; Nothing: those rules cover it all.\n");
}

static void add_json_list(struct buffer *out, const struct learned_rules *learned_rules,
                          bool withheld)
{
    json_begin_array(out, withheld ? "withheld" : "rules");
    for (size_t i = 0; i < learned_rules->count; i++) {
        const struct learned_rule *learned = &learned_rules->items[i];

        if (!learned->withheld == withheld)
            continue;
        json_begin_object(out, NULL);
        json_add_text(out, "kind", kind_name(learned->kind));
        json_add_text(out, "pattern", learned->pattern);
        json_add_text(out, "program", learned->program);
        if (learned->under)
            json_add_text(out, "under", learned->under);
        json_add_integer(out, "subjects", (int64_t)learned->subjects);
        json_add_text(out, withheld ? "reason" : "note",
                      withheld ? learned->withheld : learned->note);
        json_end_object(out);
    }
    json_end_array(out);
}

static int print_json(const struct learned_rules *learned_rules, const struct ruleset *ruleset,
                      const struct buffer *text, int status)
{
    AUTO_BUFFER struct buffer out = {.limit = OUTPUT_LIMIT, .overflowed = text->overflowed};

    json_begin_object(&out, NULL);
    json_add_text(&out, "workspace", ruleset->workspace);
    add_json_list(&out, learned_rules, false);
    add_json_list(&out, learned_rules, true);
    json_add_integer(&out, "left_out", (int64_t)learned_rules->left_out);
    json_add_text(&out, "text", text->data);
    buffer_add_text(&out, "}\n");
    return view_print(&out, status);
}

static int run_learn(const struct invocation *invocation)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_LEARNER struct learner *learner = NULL;
    AUTO_BUFFER struct buffer text = {.limit = OUTPUT_LIMIT}, secrets = {0};
    size_t studied = 0;
    int status = 0;

    buffer_add_text(&text, "; Rules that sysgate learned from:\n");
    for (size_t i = 0; i == 0 || i < invocation->operand_count; i++) {
        AUTO_RUN_LOGS struct run_logs logs = {0};
        struct error error;

        if (run_logs_open(invocation->operands[i], &logs, &error) < 0)
            return error_report(&error);
        while (status != EXIT_OWN_FAILURE && run_logs_next(&logs))
            status = study(invocation, logs.path, studied++, &rules, &learner, &secrets, &text)
                         ?: status;
        if (status == EXIT_OWN_FAILURE || !learner)
            return EXIT_OWN_FAILURE;
    }
    if (studied > MOST_RUNS_NAMED)
        buffer_format(&text, ";   and %zu more\n", studied - MOST_RUNS_NAMED);

    const struct learned_rules *learned_rules = learner_finish(learner);
    add_opening(&text, &invocation->rules, rules.ruleset);
    add_learned_rules(&text, learned_rules);
    add_secrets(&text, &secrets, rules.ruleset);
    if (learned_rules->left_out) {
        say("left out %" PRIu64
            " calls, whose subjects no rule can name or come after the first %d",
            learned_rules->left_out, MOST_SUBJECTS);
        status = EXIT_INCOMPLETE;
    }
    if (option_given(invocation, "json"))
        return print_json(learned_rules, rules.ruleset, &text, status);
    return view_print(&text, status);
}

const struct command command_learn = {
    .name = "learn",
    .operands = "[RUN...]",
    .summary = "print the rules that recorded runs would need",
    .example = "sysgate observe -- make test && sysgate learn > learned.ini",
    .options =
        (const struct option_row[]){
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .run = run_learn,
};
