/* Shows records to a person. Each part is put together raw, and escaped as it joins the line. */
#include "tools/log/view.h"

#include <inttypes.h>
#include <sys/param.h>
#include <utf8proc.h>

#include "audit/totals.h"
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"

#define RED "\033[31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

enum {
    TIME_START = sizeof "\"2000-01-01T" - 1,
    TIME_WIDTH = sizeof "00:00:00.000" - 1,
    PID_WIDTH = 7,
    PROGRAM_WIDTH = 10,
    OP_WIDTH = 8,
    VERDICT_WIDTH = 7,
    MOST_FRAMES_SHOWN = 256,
};

/* What follows the subject, in brackets. `within` is the object that holds the member, if any. */
struct shown_member {
    const char *within;
    const char *key;
    const char *before;
    const char *after;
};

static const struct shown_member start_notes[] = {
    {NULL, "mode", "", ""},
    {NULL, "id", "id ", ""},
    {NULL, "workspace", "in ", ""},
    {0},
};

static const struct shown_member end_notes[] = {
    {"usage", "wall_ms", "", " ms"},
    {0},
};

static const struct shown_member call_notes[] = {
    {NULL, "access", "", ""},          {NULL, "status", "status ", ""},
    {NULL, "login", "as ", ""},        {NULL, "namespace", "for ", ""},
    {NULL, "fingerprint", "key ", ""}, {NULL, "error", "", ""},
    {NULL, "via", "via ", ""},         {0},
};

static const struct shown_member ruled_notes[] = {
    {NULL, "would", "would ", ""},
    {NULL, "rule", "", ""},
    {NULL, "asked", "asked ", ""},
    {NULL, "reason", "", ""},
    {0},
};

static void add_escaped(struct buffer *out, const char *text)
{
    const char *rest = text;

    while (*rest >= ' ' && *rest <= '~')
        rest++;
    buffer_add(out, text, (size_t)(rest - text));
    text_escape(out, rest);
}

size_t view_columns(const char *text, size_t *length)
{
    uint32_t character;

    *length = *text & 0x80 ? text_decode(text, strnlen(text, 4), &character) : 0;
    if (*length)
        return (size_t)utf8proc_charwidth((utf8proc_int32_t)character);
    return *length = 1;
}

size_t view_add_within(struct buffer *out, const char *text, size_t width)
{
    size_t count = 0, at = out->length, cut = at, count_at_cut = 0;

    add_escaped(out, text);
    for (size_t length; at < out->length; at += length) {
        if (count + strlen("...") <= width) {
            cut = at;
            count_at_cut = count;
        }
        count += view_columns(out->data + at, &length);
        if (count > width) {
            buffer_truncate(out, cut);
            buffer_add_text(out, "...");
            return count_at_cut + strlen("...");
        }
    }
    return count;
}

static void add_spaces(struct buffer *out, size_t count)
{
    static const char spaces[] = "                ";

    buffer_add(out, spaces, MIN(count, sizeof spaces - 1));
}

/* Pads to `width` and the gap. Only text longer than `most` is shortened. */
static void add_cell(struct buffer *out, const char *text, size_t width, size_t most)
{
    size_t used = view_add_within(out, text, most);

    add_spaces(out, width + 1 - MIN(used, width));
}

/* Both return "" for a member that is absent, and are valid until the next call of either. */
static const char *text_of(struct log_view *view, const struct entry *entry, const char *key)
{
    buffer_truncate(&view->value, 0);
    entry_bytes(entry, key, &view->value);
    return buffer_text(&view->value);
}

static const char *scalar_of(struct log_view *view, struct span value)
{
    int64_t number;

    buffer_truncate(&view->value, 0);
    if (!scan_text(value, &view->value) && scan_integer(value, &number))
        buffer_add(&view->value, value.start, value.length);
    return buffer_text(&view->value);
}

static void add_origin(struct log_view *view, const struct entry *entry, struct buffer *out)
{
    struct span time = entry_get(entry, "time");
    char clock[TIME_WIDTH + 1] = "";

    if (time.length > TIME_START + TIME_WIDTH)
        memcpy(clock, time.start + TIME_START, TIME_WIDTH);
    add_cell(out, clock, TIME_WIDTH, TIME_WIDTH);

    const char *pid = scalar_of(view, entry_get(entry, "pid"));
    add_spaces(out, PID_WIDTH - strnlen(pid, PID_WIDTH));
    add_cell(out, pid, 0, PID_WIDTH);
    add_cell(out, path_base_name(text_of(view, entry, "exe")), PROGRAM_WIDTH, PROGRAM_WIDTH);
}

/* Starts the next word of the subject. */
static struct buffer *next_word(struct log_view *view, const char *separator)
{
    if (view->text.length)
        buffer_add_text(&view->text, separator);
    return &view->text;
}

/* Quoting keeps a name with spaces in it from passing for a subject and its notes. */
static void add_word(struct log_view *view, const char *separator, const char *word)
{
    if (*word)
        text_quote(next_word(view, separator), word);
}

static void add_path(struct log_view *view, const char *separator, const char *path)
{
    const char *rest = view->workspace.length > 1 ? path_beneath(path, view->workspace.data) : NULL;

    if (rest)
        buffer_add_text(next_word(view, separator), "./");
    add_word(view, rest ? "" : separator, rest ? rest : path);
}

static void add_endpoint(struct log_view *view, const struct entry *entry)
{
    struct span port = entry_get(entry, "port");

    add_word(view, " ", text_of(view, entry, "host"));

    const char *address = text_of(view, entry, "addr");
    bool bracketed = port.start && strchr(address, ':');
    if (bracketed)
        buffer_add_text(next_word(view, " "), "[");
    add_word(view, bracketed ? "" : " ", address);
    buffer_add_text(&view->text, bracketed ? "]" : "");
    add_word(view, ":", scalar_of(view, port));
}

static void add_request(struct log_view *view, const struct entry *entry)
{
    AUTO_BUFFER struct buffer target = {0};

    entry_request_target(entry, &target);
    add_word(view, " ", text_of(view, entry, "method"));
    add_word(view, " ", buffer_text(&target));
}

static void add_subject(struct log_view *view, const struct entry *entry)
{
    if (entry_get(entry, "url").start)
        add_request(view, entry);
    else if (entry_get(entry, "addr").start || entry_get(entry, "host").start)
        add_endpoint(view, entry);
    else
        add_path(view, " ", text_of(view, entry, "path"));
    add_path(view, " -> ", text_of(view, entry, "to"));
    add_word(view, " -> ", text_of(view, entry, "target"));
    add_word(view, " ", text_of(view, entry, "name"));
    if (entry_get(entry, "argv").start)
        entry_command(entry, next_word(view, ": "));
}

static void add_status(struct log_view *view, const struct entry *entry)
{
    static const char *const keys[] = {"exit", "signal", "limit"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = scalar_of(view, entry_get(entry, keys[i]));

        if (*value)
            buffer_format(next_word(view, ", "), "%s %s", keys[i], value);
    }
}

static void add_step(struct log_view *view, const struct entry *entry)
{
    buffer_add_text(&view->text, scalar_of(view, entry_get(entry, "step")));
    add_subject(view, entry);
    add_status(view, entry);
}

static void add_parent(struct log_view *view, const struct entry *entry)
{
    const char *ppid = scalar_of(view, entry_get(entry, "ppid"));

    buffer_format(&view->text, "child of %s", *ppid ? ppid : "an unknown process");
}

/* `*opened` says whether the bracket is there yet. */
static struct buffer *next_note(struct log_view *view, bool *opened)
{
    buffer_add_text(&view->text, *opened ? ", " : view->text.length ? "  (" : "(");
    *opened = true;
    return &view->text;
}

static void add_notes(struct log_view *view, const struct entry *entry,
                      const struct shown_member *note, bool *opened)
{
    for (; note->key; note++) {
        struct span value = note->within ? scan_find(entry_get(entry, note->within), note->key)
                                         : entry_get(entry, note->key);

        if (value.start && *scalar_of(view, value)) {
            buffer_add_text(next_note(view, opened), note->before);
            buffer_add_text(&view->text, view->value.data);
            buffer_add_text(&view->text, note->after);
        }
    }
}

static void add_totals(struct log_view *view, struct span totals, bool *opened)
{
    int64_t count;

    if (scan_integer(scan_find(totals, "records"), &count))
        buffer_format(next_note(view, opened), "%" PRId64 " records", count);
    if (scan_integer(scan_find(totals, "denied"), &count))
        buffer_format(next_note(view, opened), "%" PRId64 " denied%s", count,
                      count && !scan_find(totals, "probes").start ? " or routine probes" : "");
    if (scan_integer(scan_find(totals, "would_stop"), &count) && count)
        buffer_format(next_note(view, opened), "%" PRId64 " that the rules would stop", count);
}

/* The rule behind a plain allow is left to --json, as it would fill most lines with one name. */
static void describe(struct log_view *view, const struct entry *entry, bool notable)
{
    bool ends = entry_is(entry, "op", "end");
    bool starts = entry_is(entry, "op", "start");
    bool opened = false;

    buffer_truncate(&view->text, 0);
    if (entry_is(entry, "op", "step") || entry_is(entry, "op", "step_end"))
        add_step(view, entry);
    else if (ends || entry_is(entry, "op", "exit") || entry_is(entry, "op", "return"))
        add_status(view, entry);
    else if (entry_is(entry, "op", "fork"))
        add_parent(view, entry);
    else if (starts)
        entry_command(entry, &view->text);
    else
        add_subject(view, entry);
    if (ends)
        add_totals(view, entry_get(entry, "totals"), &opened);
    add_notes(view, entry, ends ? end_notes : starts ? start_notes : call_notes, &opened);
    if (notable)
        add_notes(view, entry, ruled_notes, &opened);
    if (notable && entry_is_probe(entry))
        buffer_add_text(next_note(view, &opened), "routine probe");
    if (span_equal(entry_get(entry, "confirmed"), "false") && !entry_get(entry, "error").start)
        buffer_add_text(next_note(view, &opened), "unconfirmed");
    if (entry_get(entry, "cut").start)
        buffer_add_text(next_note(view, &opened), "cut short");
    buffer_add_text(&view->text, opened ? ")" : "");
}

static void add_stack(struct log_view *view, const struct entry *entry, struct buffer *out)
{
    struct cursor stack = scan_array(entry_get(entry, "stack"));
    AUTO_ENTRY_FRAME struct entry_frame frame = {0};

    for (int count = 0; count < MOST_FRAMES_SHOWN && entry_next_frame(&stack, &frame); count++) {
        buffer_truncate(&view->text, 0);
        add_word(view, "", buffer_text(&frame.function));
        buffer_format(next_word(view, "+"), "0x%" PRIx64, (uint64_t)frame.offset);
        add_path(view, " in ", buffer_text(&frame.object));
        buffer_format(out, "%*sat ", TIME_WIDTH + PID_WIDTH + 2, "");
        add_escaped(out, buffer_text(&view->text));
        buffer_add_byte(out, '\n');
    }
}

void view_start(struct log_view *view, const struct entry *entry)
{
    buffer_truncate(&view->workspace, 0);
    entry_bytes(entry, "workspace", &view->workspace);
}

bool view_is_notable(const struct entry *entry)
{
    struct span verdict = entry_get(entry, "verdict");

    return (verdict.start && !scan_is_text(verdict, "allow")) || entry_get(entry, "would").start ||
           entry_get(entry, "asked").start;
}

const char *view_describe(struct log_view *view, const struct entry *entry)
{
    describe(view, entry, view_is_notable(entry));
    return buffer_text(&view->text);
}

void view_add(struct log_view *view, const struct entry *entry, struct buffer *out)
{
    struct span verdict = entry_get(entry, "verdict");
    bool notable = view_is_notable(entry);
    bool coloured = notable && view->colour;

    add_origin(view, entry, out);
    add_cell(out, scalar_of(view, entry_get(entry, "op")), OP_WIDTH, 2 * OP_WIDTH);
    if (coloured)
        buffer_add_text(out, scan_is_text(verdict, "deny") ? RED : YELLOW);
    add_cell(out, scalar_of(view, verdict), VERDICT_WIDTH, VERDICT_WIDTH);
    describe(view, entry, notable);
    add_escaped(out, buffer_text(&view->text));
    buffer_add_text(out, coloured ? PLAIN "\n" : "\n");
    add_stack(view, entry, out);
}

void view_free(struct log_view *view)
{
    buffer_free(&view->workspace);
    buffer_free(&view->value);
    buffer_free(&view->text);
}
