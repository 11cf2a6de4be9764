/* Writes a statement back as a line of a rules file. */
#include <ctype.h>

#include "base/text.h"
#include "rules/statement.h"

#define SYNTAX "\\\"';#>,!= \t"

/* Puts a backslash before whatever quotes, or being a flag, had kept from being syntax. */
static void add_pattern(struct buffer *out, const char *pattern, bool words)
{
    unsigned braces = 0;
    char quote = 0;

    for (const char *at = pattern; *at; at++) {
        size_t plain = strcspn(at, "{}" SYNTAX);

        buffer_add(out, at, plain);
        if (!*(at += plain))
            break;

        bool first = at == pattern;
        bool special = false;

        if (*at == '\\' && at[1])
            buffer_add_byte(out, *at++);
        else if (quote && *at == quote)
            quote = 0;
        else if (words && !quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '{')
            braces++;
        else if (*at == '}' && braces)
            braces--;
        else if (*at == ';' || *at == '#')
            special = quote != '"' && (first || isblank((unsigned char)at[-1]));
        else if (*at == '>')
            special = !quote && !first && at[-1] == '-';
        else if (*at == ',')
            special = !braces && !quote;
        else if (isblank((unsigned char)*at))
            special = !words && (first || !at[1] || at[-1] == ',');
        else
            special = (*at == '"' && !words) || (first && strchr("!='", *at));
        /* A backslash means nothing within single quotes, so step out of them. */
        if (special)
            buffer_format(out, quote ? "'\\%c'" : "\\%c", *at);
        else
            buffer_add_byte(out, *at);
    }
}

static void add_visibly(struct buffer *out, const char *pattern, bool words)
{
    AUTO_BUFFER struct buffer value = {0};

    if (strpbrk(pattern, SYNTAX))
        add_pattern(&value, pattern, words);
    text_escape(out, value.data ?: pattern);
}

void statement_format(struct buffer *out, const struct statement *statement)
{
    statement_format_key(out, statement);
    buffer_add_text(out, statement->exception ? " = !" : " = ");
    if (statement->pattern)
        add_visibly(out, statement->pattern, statement->kind == KIND_COMMAND);
    else
        buffer_add_text(out, verdict_name(statement->verdict));
}

void statement_format_section(struct buffer *out, const struct statement *statement)
{
    buffer_add_text(out, statement->pattern ? verdict_name(statement->verdict) : "default");
    if (!statement->under)
        return;
    buffer_add_text(out, " under ");
    add_visibly(out, statement->under, true);
}

void rewrite_format(struct buffer *out, const struct rewrite_statement *rewrite)
{
    AUTO_BUFFER struct buffer value = {0};

    add_pattern(&value, rewrite->from, rewrite->kind == REWRITE_COMMAND);
    buffer_add_text(&value, " -> ");
    add_pattern(&value, rewrite->to, rewrite->kind == REWRITE_COMMAND);
    buffer_format(out, "%s = ", rewrite_kind_name(rewrite->kind));
    text_escape(out, buffer_text(&value));
}
