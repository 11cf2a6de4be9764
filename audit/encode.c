/* Turns a record into JSON members. */
#include "audit/encode.h"

#include <sodium.h>

#include "audit/credential/seen.h"
#include "audit/scan.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"

enum {
    CLOSING_ROOM = 4096, /* for `cut`, a seal and `prev` */
    LONGEST_KEY = 32,
};

static void add_hex(struct buffer *out, const char *key, const char *bytes)
{
    size_t length = strlen(bytes);

    json_add_raw(out, key, "\"");
    char *room = buffer_reserve(out, 2 * length);
    if (room) {
        sodium_bin2hex(room, 2 * length + 1, (const unsigned char *)bytes, length);
        buffer_advance(out, 2 * length);
    }
    buffer_add_byte(out, '"');
}

/* Takes masked text, or the start of a secret could be left. Lowers `*room` to match. */
static const char *shorten(struct encoder *encoder, const char *masked, size_t *room,
                           bool *shortened)
{
    size_t length = strlen(masked);

    if (length <= *room) {
        *room -= length;
        return masked;
    }
    if (masked != encoder->scratch.data) {
        buffer_truncate(&encoder->scratch, 0);
        buffer_add(&encoder->scratch, masked, *room);
    }
    buffer_truncate(&encoder->scratch, *room);
    *room = 0;
    *shortened = true;
    return buffer_text(&encoder->scratch);
}

/* For text that a program or a user chose. */
static void add_text(struct encoder *encoder, const struct mask *mask, const char *key,
                     const char *text)
{
    size_t room = AUDIT_TEXT_LIMIT;
    bool shortened = false;

    if (!text)
        return;
    text = shorten(encoder, mask_text(mask, text, &encoder->scratch), &room, &shortened);
    if (!json_add_text(&encoder->line, key, text)) {
        char hex_key[LONGEST_KEY];

        snprintf(hex_key, sizeof hex_key, "%s_hex", key);
        add_hex(&encoder->line, hex_key, text);
    }
    if (shortened)
        json_add_text(&encoder->cut, NULL, key);
}

/* For sysgate's own vocabulary, which readers depend on and which is no one's secret. */
static void add_word(struct buffer *out, const char *key, const char *word)
{
    if (word)
        json_add_text(out, key, word);
}

static void add_number(struct buffer *out, const char *key, int64_t number)
{
    if (number)
        json_add_integer(out, key, number);
}

/* Returns false if a byte was replaced. Both forms of one list are cut at the same place. */
static bool add_list(struct encoder *encoder, const struct buffer *masked, bool in_hex)
{
    size_t room = AUDIT_ARGV_LIMIT, at = 0;
    bool shortened = false;
    bool exact = true;

    json_begin_array(&encoder->line, in_hex ? "argv_hex" : "argv");
    for (; at < masked->length && room > 0; at += strlen(masked->data + at) + 1) {
        room--;
        const char *text = shorten(encoder, masked->data + at, &room, &shortened);

        if (in_hex)
            add_hex(&encoder->line, NULL, text);
        else if (!json_add_text(&encoder->line, NULL, text))
            exact = false;
    }
    json_end_array(&encoder->line);
    if ((shortened || at < masked->length) && !in_hex)
        json_add_text(&encoder->cut, NULL, "argv");
    return exact;
}

static void add_arguments(struct encoder *encoder, const struct mask *mask,
                          const struct record *record)
{
    AUTO_BUFFER struct buffer list = {0};

    for (char *const *argument = record->argv; *argument; argument++)
        buffer_add(&list, *argument, strlen(*argument) + 1);
    mask_arguments(mask, &list, record->cwd);
    if (!add_list(encoder, &list, false))
        add_list(encoder, &list, true);
}

static void add_error(struct buffer *out, int error)
{
    char number[LONGEST_KEY];
    const char *name = strerrorname_np(error);

    if (!name) {
        snprintf(number, sizeof number, "E%d", error);
        name = number;
    }
    json_add_text(out, "error", name);
}

static bool fits(const struct buffer *line, size_t length)
{
    return line->length + length < AUDIT_LINE_LIMIT - CLOSING_ROOM;
}

/* Leaves out only the members that are too long, so a start record keeps its format and id. */
static void add_what_fits(struct encoder *encoder, const char *more)
{
    struct cursor cursor = scan_members((struct span){more, strlen(more)});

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

static void add_more(struct encoder *encoder, const struct mask *mask, const char *more)
{
    more = mask_json(mask, more, &encoder->scratch);
    if (encoder->scratch.overflowed)
        json_add_text(&encoder->cut, NULL, "more");
    else if (fits(&encoder->line, strlen(more)))
        json_add_raw(&encoder->line, NULL, more);
    else
        add_what_fits(encoder, more);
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
 * string is escaped, so neither of these can be part of one.
 */
static void copy_rules(struct buffer *out, const char *rest)
{
    static const char opening[] = "{\"rule\":";
    const char *end = rest + strlen(rest);

    for (const char *kind; (kind = strstr(rest, "\"kind\":\"command\""));) {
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

/* A record with `argv` may hold a second argument list, and then rules that name commands. */
static void add_more_with_commands(struct encoder *encoder, const struct mask *mask,
                                   const struct record *record)
{
    AUTO_BUFFER struct buffer copy = {0};
    const char *rest = record->more;
    struct cursor cursor = scan_members((struct span){rest, strlen(rest)});

    for (struct member member; scan_next_member(&cursor, &member);) {
        if (member.value.start[0] != '[' ||
            !(span_equal(member.key, "command") || span_equal(member.key, "to_argv")))
            continue;
        buffer_add(&copy, rest, (size_t)(member.value.start - rest));
        copy_command(&copy, mask, member.value, record->cwd);
        rest = member.value.start + member.value.length;
        break;
    }
    copy_rules(&copy, rest);
    if (copy.overflowed)
        json_add_text(&encoder->cut, NULL, "more");
    else
        add_more(encoder, mask, copy.data);
}

/*
 * A program that takes a credential for a file's name looks for that file. Where there is none, and
 * no rule minds, masking the name hides nothing that the run did.
 */
static void add_path(struct encoder *encoder, const struct mask *mask, const struct record *record)
{
    const char *name = record->path ? strrchr(record->path, '/') : NULL;
    bool in_vain = record->error == ENOENT && !record->kind && !record->guard && !record->argv;
    AUTO_FREE char *masked = NULL;

    if (name && in_vain && seen_has(mask->seen, (struct span){name + 1, strlen(name + 1)}))
        masked = must_format("%.*s/" MASK_TEXT, (int)(name - record->path), record->path);
    add_text(encoder, mask, "path", masked ?: record->path);
}

static void add_subject(struct encoder *encoder, const struct mask *mask,
                        const struct record *record)
{
    add_path(encoder, mask, record);
    add_text(encoder, mask, "to", record->to);
    add_word(&encoder->line, "access", record->access);
    if (record->argv)
        add_arguments(encoder, mask, record);
    add_text(encoder, mask, "cwd", record->cwd);
    add_text(encoder, mask, "host", record->host);
    add_text(encoder, mask, "addr", record->addr);
    if (record->port || (record->addr && !text_after(record->addr, "unix:")))
        json_add_integer(&encoder->line, "port", record->port);
    add_word(&encoder->line, "protocol", record->protocol);
    add_text(encoder, mask, "name", record->name);
}

static void add_outcome(struct encoder *encoder, const struct mask *mask,
                        const struct record *record)
{
    add_word(&encoder->line, "verdict", record->verdict);
    add_word(&encoder->line, "kind", record->kind);
    add_text(encoder, mask, "rule", record->rule);
    add_word(&encoder->line, "would", record->would);
    add_text(encoder, mask, "asked", record->asked);
    add_text(encoder, mask, "guard", record->guard);
    add_text(encoder, mask, "reason", record->reason);
    if (record->probe)
        json_add_boolean(&encoder->line, "probe", true);
    if (record->error)
        add_error(&encoder->line, record->error);
}

void encode_record(struct encoder *encoder, const struct mask *mask, const struct record *record)
{
    buffer_truncate(&encoder->scratch, 0);
    buffer_truncate(&encoder->cut, 0);

    add_word(&encoder->line, "op", record->op);
    add_number(&encoder->line, "pid", record->pid);
    add_number(&encoder->line, "ppid", record->ppid);
    add_text(encoder, mask, "exe", record->exe);
    add_subject(encoder, mask, record);
    add_outcome(encoder, mask, record);
    if (record->more && *record->more && record->argv)
        add_more_with_commands(encoder, mask, record);
    else if (record->more && *record->more)
        add_more(encoder, mask, record->more);
    if (encoder->cut.length) {
        json_begin_array(&encoder->line, "cut");
        json_add_raw(&encoder->line, NULL, encoder->cut.data);
        json_end_array(&encoder->line);
    }
}

void encoder_free(struct encoder *encoder)
{
    buffer_free(&encoder->line);
    buffer_free(&encoder->scratch);
    buffer_free(&encoder->cut);
}
