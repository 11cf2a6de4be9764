/* What has changed in a project's rules since they were trusted. */
#include "tools/ruleset/changes.h"

#include <strings.h>

#include "audit/chain.h"
#include "audit/mask.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"
#include "rules/syntax/syntax.h"

/* What follows this on a line is compared and not shown. Escaped text has none. */
#define UNSHOWN "\x01"

struct showing {
    struct buffer *out;
    const char *rest;
    unsigned line; /* the number of the one at `rest` */
};

/* The caller frees it. */
static char *take_line(struct showing *showing)
{
    const char *start = showing->rest, *end = start + strcspn(start, "\r\n");

    showing->rest = end + (text_after(end, "\r\n") ? 2 : *end != '\0');
    showing->line++;
    return must_copy_bytes(start, (size_t)(end - start));
}

static void show_lines_before(struct showing *showing, unsigned number)
{
    while (*showing->rest && showing->line < number) {
        AUTO_FREE char *line = take_line(showing);

        text_escape_lines(showing->out, line);
        buffer_add_byte(showing->out, '\n');
    }
}

static int mask_setting(void *context, const struct ini_entry *entry)
{
    struct showing *showing = context;
    struct digest digest;

    if (!entry->key || strcasecmp(entry->section, "env") != 0)
        return 0;
    show_lines_before(showing, entry->line);
    free(take_line(showing));
    chain_hash(entry->value, strlen(entry->value), &digest);
    buffer_format(showing->out, "%s = " MASK_TEXT UNSHOWN "%s\n", entry->key, digest.hex);
    return 0;
}

static void add_shown(struct buffer *out, const char *text)
{
    struct showing showing = {out, text, 1};
    struct error ignored; /* both versions have been loaded before */
    unsigned line;

    syntax_parse(text, strlen(text), mask_setting, &showing, &line, &ignored);
    show_lines_before(&showing, ~0U);
}

static void add_difference(struct buffer *out, const char *path, const char *old, const char *new)
{
    AUTO_BUFFER struct buffer before = {0}, after = {0}, hunks = {0};

    add_shown(&before, old);
    add_shown(&after, new);
    lines_diff(&hunks, &before, &after);
    if (!hunks.length)
        return;
    buffer_add_text(out, "--- ");
    text_escape(out, path);
    buffer_add_byte(out, '\n');
    for (const char *at = hunks.data; *at; at += strcspn(at, "\n"), at += *at != '\0') {
        buffer_add(out, at, strcspn(at, UNSHOWN "\n"));
        buffer_add_byte(out, '\n');
    }
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

/* The path after `path`, or the first if that is NULL. NULL at the end. */
static const char *next_path(const struct buffer *texts, const char *path)
{
    path = path ? after(after(path)) : buffer_text(texts);
    return *path ? path : NULL;
}

static const char *text_of(const struct buffer *texts, const char *wanted)
{
    for (const char *path = NULL; (path = next_path(texts, path));)
        if (text_equal(path, wanted))
            return after(path);
    return NULL;
}

void rule_changes_add(struct buffer *out, const struct buffer *old, const struct buffer *new)
{
    for (const char *path = NULL; (path = next_path(new, path));)
        add_difference(out, path, text_of(old, path) ?: "", after(path));
    for (const char *path = NULL; (path = next_path(old, path));)
        if (!text_of(new, path))
            add_difference(out, path, after(path), "");
}
