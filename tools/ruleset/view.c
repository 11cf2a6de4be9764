/* Opens rules and describes them as JSON. A run does both, so this file is trusted. */
#include "tools/ruleset/view.h"

#include "audit/mask.h"
#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"
#include "rules/accept.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/masked/masks.h"
#include "supervisor/secrets/vault.h"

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

const struct statement *view_statement_at(const struct ruleset *ruleset, size_t index)
{
    return index < ruleset->rule_count ? &ruleset->rules[index]
                                       : &ruleset->defaults[index - ruleset->rule_count];
}

bool view_limit(struct buffer *value, const struct ruleset *ruleset, enum limit limit,
                bool with_built_in)
{
    struct origin origin = ruleset->limit_origins[limit];
    bool built_in = !origin.line || ruleset->sources[origin.source].built_in;

    return (with_built_in || !built_in) && limit_format(value, ruleset, limit);
}

static void add_limits_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    json_begin_object(out, "limits");
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        AUTO_BUFFER struct buffer value = {0};

        if (view_limit(&value, ruleset, limit, with_built_in))
            json_add_text(out, limit_name(limit), buffer_text(&value));
    }
    json_end_object(out);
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

static void add_settings_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    for (size_t i = 0; i < ruleset->setting_count; i++) {
        const struct setting *setting = &ruleset->settings[i];
        const struct source *source = &ruleset->sources[setting->origin.source];
        AUTO_FREE char *place = must_format("%s:%u", source->name, setting->origin.line);
        AUTO_FREE char *text = must_format("%s = " MASK_TEXT, setting->name);

        if (!with_built_in && source->built_in)
            continue;
        json_begin_object(out, NULL);
        json_add_text(out, "rule", place);
        json_add_text(out, "section", "env");
        json_add_text(out, "name", setting->name);
        json_add_text(out, "text", text);
        json_end_object(out);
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

void view_ruleset_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    AUTO_BUFFER struct buffer place = {0}, text = {0};

    json_begin_array(out, "rules");
    for (size_t i = 0; i < ruleset->rule_count + KIND_COUNT; i++) {
        const struct statement *statement = view_statement_at(ruleset, i);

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
    add_settings_json(out, ruleset, with_built_in);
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
