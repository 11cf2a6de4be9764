/* Masks the summary of a start or end record, and fits it into the line. */
#include "audit/encode_summary.h"

#include "audit/scan.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"

enum {
    CLOSING_ROOM = 4096 /* for `cut`, a seal and `prev` */
};

static bool fits(const struct buffer *line, size_t length)
{
    return line->length + length < AUDIT_LINE_LIMIT - CLOSING_ROOM;
}

/* Leaves out only the members that are too long, so a start record keeps its format and id. */
static void add_what_fits(struct encoder *encoder, const char *members)
{
    struct cursor cursor = scan_members((struct span){members, strlen(members)});

    for (struct member member; scan_next_member(&cursor, &member);) {
        const char *start = member.key.start - 1;
        size_t length = (size_t)(cursor.next - start);

        if (fits(&encoder->line, length)) {
            buffer_add_byte(&encoder->line, ',');
            buffer_add(&encoder->line, start, length);
        } else {
            AUTO_FREE char *key = must_copy_bytes(member.key.start, member.key.length);
            json_add_text(&encoder->cut, NULL, key);
        }
    }
    if (cursor.failed)
        json_add_text(&encoder->cut, NULL, "more");
}

static void add_members(struct encoder *encoder, const struct mask *mask, const char *members)
{
    members = mask_json(mask, members, &encoder->scratch);
    if (encoder->scratch.overflowed)
        json_add_text(&encoder->cut, NULL, "more");
    else if (fits(&encoder->line, strlen(members)))
        json_add_raw(&encoder->line, NULL, members);
    else
        add_what_fits(encoder, members);
}

static void copy_command(struct buffer *out, const struct mask *mask, struct span array,
                         const char *folder)
{
    AUTO_BUFFER struct buffer list = {0};
    struct cursor cursor = scan_array(array);

    for (struct span element; scan_next_element(&cursor, &element); buffer_add_byte(&list, '\0'))
        scan_text(element, &list);
    mask_arguments(mask, &list, folder);
    json_begin_array(out, NULL);
    FOR_EACH_STRING(each, &list)
        json_add_text(out, NULL, each);
    json_end_array(out);
}

static void copy_rule(struct buffer *out, struct span rule)
{
    struct cursor cursor = scan_object(rule);
    const char *done = rule.start;

    for (struct member member; scan_next_member(&cursor, &member);) {
        AUTO_BUFFER struct buffer text = {0}, json = {0};

        if (!(span_equal(member.key, "text") || span_equal(member.key, "pattern") ||
              span_equal(member.key, "to")) ||
            !scan_text(member.value, &text))
            continue;
        mask_rule(&text);
        json_add_text(&json, NULL, buffer_text(&text));
        buffer_add(out, done, (size_t)(member.value.start - done));
        buffer_add(out, json.data, json.length);
        done = member.value.start + member.value.length;
    }
    buffer_add(out, done, (size_t)(rule.start + rule.length - done));
}

/*
 * There may be megabytes of rules, so those about commands are sought as text. A quote inside a
 * string is escaped, so none of what is sought can be part of one. The default names no command.
 */
static const char *find_command_kind(const char *rules)
{
    static const char of_default[] = "\"section\":\"default\",";
    const size_t length = strlen(of_default);

    for (const char *at = rules; (at = strstr(at, "\"kind\":\"command\"")); at++)
        if ((size_t)(at - rules) < length || !text_after(at - length, of_default))
            return at;
    return NULL;
}

static void copy_rules(struct buffer *out, const char *rest)
{
    static const char opening[] = "{\"rule\":";
    const char *end = rest + strlen(rest);

    for (const char *kind; (kind = find_command_kind(rest));) {
        const char *start = kind;
        struct span rule = {kind, 1};

        while (start > rest && !text_after(start, opening))
            start--;

        struct cursor cursor = {.next = start, .end = end};
        if (!text_after(start, opening) || !scan_next_element(&cursor, &rule))
            break;
        buffer_add(out, rest, (size_t)(rule.start - rest));
        copy_rule(out, rule);
        rest = rule.start + rule.length;
    }
    buffer_add_text(out, rest);
}

/* A start record repeats its command, and has rules that name others. */
static void add_start_summary(struct encoder *encoder, const struct mask *mask,
                              const struct record *record)
{
    AUTO_BUFFER struct buffer copy = {0};
    const char *rest = record->summary;
    struct cursor cursor = scan_members((struct span){rest, strlen(rest)});

    for (struct member member; scan_next_member(&cursor, &member);) {
        if (member.value.start[0] != '[' || !span_equal(member.key, "command"))
            continue;
        buffer_add(&copy, rest, (size_t)(member.value.start - rest));
        copy_command(&copy, mask, member.value, record->cwd);
        rest = member.value.start + member.value.length;
        break;
    }
    if (find_command_kind(rest)) {
        copy_rules(&copy, rest);
        rest = "";
    }
    if (copy.overflowed)
        json_add_text(&encoder->cut, NULL, "more");
    else if (copy.length)
        add_members(encoder, mask, copy.data);
    if (*rest)
        add_members(encoder, mask, rest + (*rest == ','));
}

void encode_summary(struct encoder *encoder, const struct mask *mask, const struct record *record)
{
    if (record->argv)
        add_start_summary(encoder, mask, record);
    else
        add_members(encoder, mask, record->summary);
}
