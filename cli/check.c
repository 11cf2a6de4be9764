/* sysgate check: finds errors in the rules and rules that can have no effect, or prints them. */
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/under.h"
#include "supervisor/secrets/vault.h"
#include "tools/learn/replay.h"
#include "tools/ruleset/masking.h"
#include "tools/ruleset/view.h"

static int print_profile(const char *name, bool json)
{
    AUTO_BUFFER struct buffer out = {0};
    const struct profile *profile = NULL;
    struct error error;

    if (profile_parse(name, &profile, &error) < 0)
        return error_report(&error);
    if (json) {
        json_begin_object(&out, NULL);
        json_add_text(&out, "name", profile->name);
        json_add_text(&out, "text", profile->text);
        json_end_object(&out);
    }
    buffer_add_text(&out, json ? "\n" : profile->text);
    return view_print(&out, 0);
}

struct warnings {
    struct buffer *json; /* NULL to say each warning */
    size_t count;
};

static void report_warning(const char *rule, const char *text, void *context)
{
    struct warnings *tally = context;

    tally->count++;
    if (!tally->json) {
        say("%s: warning: %s", rule, text);
        return;
    }
    json_begin_object(tally->json, NULL);
    json_add_text(tally->json, "rule", rule);
    json_add_text(tally->json, "text", text);
    json_end_object(tally->json);
}

static void review(const struct policy *policy, const struct ruleset *ruleset,
                   struct warnings *tally)
{
    size_t count = 0;
    AUTO_FREE struct policy_warning *warnings = policy_warnings(policy, &count);

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = warnings[i].text;
        AUTO_BUFFER struct buffer place = {0};

        view_place(&place, ruleset, warnings[i].statement);
        report_warning(buffer_text(&place), text, tally);
    }
}

/* Says each warning, or adds it to `json`. Returns how many there were. */
static size_t report_warnings(const struct rules *rules, struct buffer *json)
{
    struct warnings tally = {.json = json};
    const struct vault_remark *remark;

    review(rules->policy, rules->ruleset, &tally);
    FOR_EACH_UNDER(sections, rules->policy, UNDER_EVERYTHING)
        review(sections, rules->ruleset, &tally);
    rewrites_each_warning(rules->rewrites, report_warning, &tally);
    for (size_t i = 0; (remark = vault_remark_at(rules->vault, i)); i++)
        report_warning(remark->rule, remark->text, &tally);
    return tally.count;
}

static void add_json(struct buffer *out, const struct rules *rules, bool with_rules)
{
    json_begin_object(out, NULL);
    json_add_boolean(out, "ok", true);
    json_add_text(out, "workspace", rules->ruleset->workspace);
    json_add_text(out, "project", rules->ruleset->project);
    view_sources_json(out, rules->ruleset);
    json_begin_array(out, "warnings");
    report_warnings(rules, out);
    json_end_array(out);
    if (with_rules)
        view_ruleset_json(out, rules->ruleset, true);
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

static void add_text(struct buffer *out, const struct rules *rules, bool with_rules)
{
    size_t warnings = report_warnings(rules, NULL);
    size_t count = rules->ruleset->rule_count + rules->ruleset->rewrite_count;

    if (with_rules) {
        view_ruleset(out, rules->ruleset, true);
        return;
    }
    buffer_format(out, "ok: %zu rule%s from ", count, count == 1 ? "" : "s");
    view_sources(out, rules->ruleset);
    if (warnings)
        buffer_format(out, "; %zu warning%s", warnings, warnings == 1 ? "" : "s");
    buffer_add_byte(out, '\n');
}

static int report_failure(const struct error *error, bool json)
{
    AUTO_BUFFER struct buffer out = {0};

    if (json) {
        json_begin_object(&out, NULL);
        json_add_boolean(&out, "ok", false);
        json_add_text(&out, "error", error->text);
        json_end_object(&out);
        buffer_add_byte(&out, '\n');
    }
    return view_print(&out, error_report(error));
}

static int run_check(const struct invocation *invocation)
{
    const char *profile = option_value(invocation, "profile");
    const char *replayed = option_value(invocation, "replay");
    bool json = option_given(invocation, "json");
    AUTO_RULES struct rules rules = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;

    if (replayed && (profile || option_given(invocation, "print"))) {
        error_set(&error, EINVAL, "--replay does not go with --%s", profile ? "profile" : "print");
        return report_failure(&error, json);
    }
    if (replayed) {
        int status = check_replay(replayed, &invocation->rules, json, &error);
        return status < 0 ? report_failure(&error, json) : status;
    }
    if (profile)
        return print_profile(profile, json);
    if (view_open(&invocation->rules, &rules, &error) < 0)
        return report_failure(&error, json);
    (json ? add_json : add_text)(&out, &rules, option_given(invocation, "print"));
    view_mask(&out, &rules, json);
    return view_print(&out, 0);
}

const struct command command_check = {
    .name = "check",
    .operands = "",
    .summary = "check the rules for errors, and for rules that can have no effect",
    .example = "sysgate check -r team.ini --print",
    .options =
        (const struct option_row[]){
            {"print", 0, NULL, "print every rule in force, with its file and line"},
            {"profile", 0, "PROFILE", "print a built-in profile"},
            {"replay", 0, "RUN", "tell what these rules would have changed in a recorded run"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .takes_rules = true,
    .run = run_check,
};
