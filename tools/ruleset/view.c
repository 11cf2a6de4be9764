/* Opens and shows rules, for the commands that are about them. */
#include "tools/ruleset/view.h"

#include "audit/mask.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "rules/accept.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/masked/masks.h"
#include "supervisor/secrets/vault.h"
#include "tools/ruleset/settings.h"

enum {
    PLACE_COLUMN = 56
};

int view_open(const struct rule_request *request, struct rules *rules, struct error *error)
{
    int result = ruleset_load(request, &rules->ruleset, error);

    if (result < 0)
        return result;
    rules->vault = vault_open(rules->ruleset, masks_was_planted);
    return policy_compile(rules->ruleset, &rules->policy, error)
               ?: syscall_rules_check(rules->ruleset, error)
                      ?: rewrites_compile(rules->ruleset, &rules->rewrites, error);
}

int view_require_secrets(const struct rules *rules, bool quiet, struct error *error)
{
    const struct vault_remark *remark;

    for (size_t i = 0; (remark = vault_remark_at(rules->vault, i)); i++) {
        if (remark->is_fatal)
            return error_set(error, EINVAL, "%s: %s", remark->rule, remark->text);
        if (!quiet)
            say("%s: %s", remark->rule, remark->text);
    }
    return 0;
}

void view_close(struct rules *rules)
{
    vault_free(rules->vault);
    rewrites_free(rules->rewrites);
    if (rules->policy)
        policy_free(rules->policy);
    ruleset_free(rules->ruleset);
}

void view_sources(struct buffer *out, const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->source_count; i++) {
        buffer_format(out, "%s%s", i ? ", " : "", ruleset->sources[i].built_in ? "@" : "");
        text_escape(out, ruleset->sources[i].name);
        buffer_add_text(out, ruleset->sources[i].role == SOURCE_UNTRUSTED ? " (untrusted)" : "");
    }
}

void view_sources_json(struct buffer *out, const struct ruleset *ruleset)
{
    json_begin_array(out, "sources");
    for (size_t i = 0; i < ruleset->source_count; i++) {
        json_begin_object(out, NULL);
        json_add_text(out, "name", ruleset->sources[i].name);
        json_add_boolean(out, "built_in", ruleset->sources[i].built_in);
        json_add_boolean(out, "trusted", ruleset->sources[i].role != SOURCE_UNTRUSTED);
        json_end_object(out);
    }
    json_end_array(out);
}

void view_place(struct buffer *out, const struct ruleset *ruleset,
                const struct statement *statement)
{
    buffer_add_text(out, ruleset->sources[statement->source].name);
    buffer_add_byte(out, ':');
    json_add_integer(out, NULL, statement->line); /* for a whole ruleset, printf is slow */
}

const char *view_section(const struct statement *statement)
{
    return statement->pattern ? verdict_name(statement->verdict) : "default";
}

/* The rules, and after them the defaults. */
static const struct statement *statement_at(const struct ruleset *ruleset, size_t index)
{
    return index < ruleset->rule_count ? &ruleset->rules[index]
                                       : &ruleset->defaults[index - ruleset->rule_count];
}

/* Ends the line that began at `start` with a comment on where it is from. */
static void end_line(struct buffer *out, size_t start, const struct ruleset *ruleset,
                     struct origin origin)
{
    size_t width = out->length - start;

    buffer_format(out, "%*s ; ", width < PLACE_COLUMN ? (int)(PLACE_COLUMN - width) : 0, "");
    if (!origin.line) {
        buffer_add_text(out, "built in\n");
        return;
    }
    text_escape(out, ruleset->sources[origin.source].name);
    buffer_format(out, ":%u\n", origin.line);
}

static void add_line(struct buffer *out, const struct ruleset *ruleset,
                     const struct statement *statement)
{
    size_t start = out->length;

    statement_format(out, statement);
    end_line(out, start, ruleset, (struct origin){statement->source, statement->line});
}

/* Adds the limit's value, if it has one that is to be shown. */
static bool show_limit(struct buffer *value, const struct ruleset *ruleset, enum limit limit,
                       bool with_built_in)
{
    struct origin origin = ruleset->limit_origins[limit];
    bool built_in = !origin.line || ruleset->sources[origin.source].built_in;

    return (with_built_in || !built_in) && limit_format(value, ruleset, limit);
}

static void add_limits(struct buffer *out, const struct ruleset *ruleset, bool with_built_in,
                       const char *header)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        AUTO_BUFFER struct buffer value = {0};

        if (!show_limit(&value, ruleset, limit, with_built_in))
            continue;
        buffer_add_text(out, header);
        header = "";

        size_t start = out->length;
        buffer_format(out, "%s = %s", limit_name(limit), buffer_text(&value));
        end_line(out, start, ruleset, ruleset->limit_origins[limit]);
    }
}

static void add_limits_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    json_begin_object(out, "limits");
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        AUTO_BUFFER struct buffer value = {0};

        if (show_limit(&value, ruleset, limit, with_built_in))
            json_add_text(out, limit_name(limit), buffer_text(&value));
    }
    json_end_object(out);
}

/* Returns whether there were any to show. */
static bool add_rewrites(struct buffer *out, const struct ruleset *ruleset, bool with_built_in,
                         const char *header)
{
    for (size_t i = 0; i < ruleset->rewrite_count; i++) {
        const struct rewrite_statement *rewrite = &ruleset->rewrites[i];

        if (!with_built_in && ruleset->sources[rewrite->source].built_in)
            continue;
        buffer_add_text(out, header);
        header = "";

        size_t start = out->length;
        rewrite_format(out, rewrite);
        end_line(out, start, ruleset, (struct origin){rewrite->source, rewrite->line});
    }
    return !*header;
}

static void add_rewrites_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    for (size_t i = 0; i < ruleset->rewrite_count; i++) {
        const struct rewrite_statement *rewrite = &ruleset->rewrites[i];
        const struct source *source = &ruleset->sources[rewrite->source];
        AUTO_FREE char *place = must_format("%s:%u", source->name, rewrite->line);
        AUTO_BUFFER struct buffer text = {0};

        if (!with_built_in && source->built_in)
            continue;
        rewrite_format(&text, rewrite);
        json_begin_object(out, NULL);
        json_add_text(out, "rule", place);
        json_add_text(out, "section", "rewrite");
        json_add_text(out, "kind", rewrite_kind_name(rewrite->kind));
        json_add_text(out, "verdict", "rewrite");
        json_add_text(out, "pattern", rewrite->from);
        json_add_text(out, "to", rewrite->to);
        json_add_boolean(out, "exception", false);
        json_add_text(out, "text", buffer_text(&text));
        json_end_object(out);
    }
}

static void add_settings(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    const char *header = out->length ? "\n[env]\n" : "[env]\n";

    for (size_t i = 0; i < ruleset->setting_count; i++) {
        const struct setting *setting = &ruleset->settings[i];

        if (!with_built_in && ruleset->sources[setting->origin.source].built_in)
            continue;
        buffer_add_text(out, header);
        header = "";

        size_t start = out->length;
        buffer_format(out, "%s = " MASK_TEXT, setting->name);
        end_line(out, start, ruleset, setting->origin);
    }
}

static void add_acceptances(struct buffer *out, const struct ruleset *ruleset)
{
    if (ruleset->acceptance_count)
        buffer_add_text(out, out->length ? "\n[accept]\n" : "[accept]\n");
    for (size_t i = 0; i < ruleset->acceptance_count; i++) {
        const struct acceptance *line = &ruleset->acceptances[i];
        size_t start = out->length;

        buffer_format(out, "%s = %s", finding_kind_names[line->kind], line->pattern);
        end_line(out, start, ruleset, line->origin);
    }
}

static void add_acceptances_json(struct buffer *out, const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->acceptance_count; i++) {
        const struct acceptance *line = &ruleset->acceptances[i];
        AUTO_FREE char *place =
            must_format("%s:%u", ruleset->sources[line->origin.source].name, line->origin.line);
        AUTO_FREE char *text =
            must_format("%s = %s", finding_kind_names[line->kind], line->pattern);

        json_begin_object(out, NULL);
        json_add_text(out, "rule", place);
        json_add_text(out, "section", "accept");
        json_add_text(out, "finding", finding_kind_names[line->kind]);
        json_add_text(out, "pattern", line->pattern);
        json_add_text(out, "text", text);
        json_end_object(out);
    }
}

static void add_run_settings(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    struct origin origin = ruleset->steps_origin;

    if (!origin.line || (!with_built_in && ruleset->sources[origin.source].built_in))
        return;
    buffer_add_text(out, out->length ? "\n[run]\n" : "[run]\n");

    size_t start = out->length;
    buffer_format(out, "steps = %s", ruleset->steps ? "on" : "off");
    end_line(out, start, ruleset, origin);
}

static void add_bindings(struct buffer *out, const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->binding_count; i++) {
        buffer_add_text(out, i ? "" : out->length ? "\n[secrets]\n" : "[secrets]\n");

        size_t start = out->length;
        binding_format(out, &ruleset->bindings[i]);
        end_line(out, start, ruleset, ruleset->bindings[i].origin);
    }
}

static void add_bindings_json(struct buffer *out, const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->binding_count; i++) {
        const struct binding *binding = &ruleset->bindings[i];
        AUTO_FREE char *place = must_format("%s:%u", ruleset->sources[binding->origin.source].name,
                                            binding->origin.line);
        AUTO_BUFFER struct buffer text = {0};

        binding_format(&text, binding);
        json_begin_object(out, NULL);
        json_add_text(out, "rule", place);
        json_add_text(out, "section", "secrets");
        json_add_text(out, "text", buffer_text(&text));
        json_end_object(out);
    }
}

static void add_reason(struct buffer *out, const char *reason)
{
    const char *quote = !*reason || strpbrk(reason, ";#") ? "\"" : "";

    buffer_format(out, "reason = %s", quote);
    text_escape(out, reason);
    buffer_format(out, "%s\n", quote);
}

void view_ruleset(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    const struct statement *last = NULL;

    for (size_t i = 0; i < ruleset->rule_count + KIND_COUNT; i++) {
        const struct statement *statement = statement_at(ruleset, i);

        if (!statement->line || (!with_built_in && ruleset->sources[statement->source].built_in))
            continue;

        bool opens = !last || !text_equal(view_section(last), view_section(statement)) ||
                     last->under != statement->under ||
                     (statement->pattern && last->source != statement->source);
        if (opens) {
            buffer_add_text(out, last ? "\n[" : "[");
            statement_format_section(out, statement);
            buffer_add_text(out, "]\n");
        }
        if (statement->reason != (opens ? NULL : last->reason))
            add_reason(out, statement->reason ?: "");
        add_line(out, ruleset, statement);
        last = statement;
    }

    bool rewrites =
        add_rewrites(out, ruleset, with_built_in, last ? "\n[rewrite]\n" : "[rewrite]\n");
    add_limits(out, ruleset, with_built_in, last || rewrites ? "\n[limits]\n" : "[limits]\n");
    add_settings(out, ruleset, with_built_in);
    add_bindings(out, ruleset);
    add_acceptances(out, ruleset);
    add_run_settings(out, ruleset, with_built_in);
}

void view_ruleset_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    AUTO_BUFFER struct buffer place = {0}, text = {0};

    json_begin_array(out, "rules");
    for (size_t i = 0; i < ruleset->rule_count + KIND_COUNT; i++) {
        const struct statement *statement = statement_at(ruleset, i);

        if (!statement->line || (!with_built_in && ruleset->sources[statement->source].built_in))
            continue;
        buffer_truncate(&place, 0);
        buffer_truncate(&text, 0);
        view_place(&place, ruleset, statement);
        statement_format(&text, statement);
        json_begin_object(out, NULL);
        json_add_text(out, "rule", buffer_text(&place));
        json_add_text(out, "section", view_section(statement));
        if (statement->under)
            json_add_text(out, "under", statement->under);
        json_add_text(out, "kind", kind_name(statement->kind));
        json_add_text(out, "verdict", verdict_name(statement->verdict));
        json_add_text(out, "pattern", statement->pattern);
        json_add_boolean(out, "exception", statement->exception);
        json_add_text(out, "text", buffer_text(&text));
        json_end_object(out);
    }
    add_rewrites_json(out, ruleset, with_built_in);
    view_settings_json(out, ruleset, with_built_in);
    add_bindings_json(out, ruleset);
    add_acceptances_json(out, ruleset);
    json_end_array(out);
    add_limits_json(out, ruleset, with_built_in);
}

struct digest view_digest(const struct ruleset *ruleset)
{
    AUTO_BUFFER struct buffer text = {0};
    struct ruleset untimed = *ruleset;
    struct digest digest = chain_start();

    untimed.limits[LIMIT_TIME] = 0;
    untimed.limit_origins[LIMIT_TIME] = (struct origin){0};
    json_add_text(&text, "workspace", ruleset->workspace);
    view_ruleset_json(&text, &untimed, true);
    /* The view masks these. */
    for (size_t i = 0; i < ruleset->setting_count; i++)
        buffer_format(&text, "%s%c", ruleset->settings[i].value ?: "", 0);
    chain_hash(text.data, text.length, &digest);
    return digest;
}

int view_print(const struct buffer *text, int status)
{
    struct error error;
    int result =
        text->overflowed ? -EFBIG : file_write_all(STDOUT_FILENO, text->data, text->length);

    if (result == 0)
        return status;
    error_system(&error, result, "cannot write the output");
    return error_report(&error);
}

void view_mention_outer_rules(const char *folder)
{
    AUTO_PROJECT struct project project;

    project_find(&project, folder);

    const char *above = project.way.data + strlen(folder) + 1;
    AUTO_FREE char *outer =
        project.way.length > strlen(folder) + 1 ? workspace_nearest_rules(above) : NULL;
    if (outer)
        say("%s is now a project of its own, where %s/" PROJECT_RULES_NAME " does not hold", folder,
            outer);
}
