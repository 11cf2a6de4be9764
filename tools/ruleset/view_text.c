/* Shows rules to people, in the syntax of a rules file. */
#include "audit/mask.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "rules/accept.h"
#include "rules/bindings.h"
#include "tools/ruleset/view.h"

enum {
    PLACE_COLUMN = 56
};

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

static void add_limits(struct buffer *out, const struct ruleset *ruleset, bool with_built_in,
                       const char *header)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        AUTO_BUFFER struct buffer value = {0};

        if (!view_limit(&value, ruleset, limit, with_built_in))
            continue;
        buffer_add_text(out, header);
        header = "";

        size_t start = out->length;
        buffer_format(out, "%s = %s", limit_name(limit), buffer_text(&value));
        end_line(out, start, ruleset, ruleset->limit_origins[limit]);
    }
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
        const struct statement *statement = view_statement_at(ruleset, i);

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
