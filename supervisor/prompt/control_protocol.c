/* A whole question as one line, and back. */
#include "supervisor/prompt/control_protocol.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "supervisor/prompt/decider_protocol.h"

/* Escaped first, since JSON would lose the bytes that are not UTF-8. */
static void add_shown(struct buffer *out, const char *key, const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};

    if (!text)
        return;
    text_escape(&escaped, text);
    json_add_text(out, key, buffer_text(&escaped));
}

void control_add_question(struct buffer *out, const struct question *question)
{
    json_begin_object(out, NULL);
    decider_add_question(out, "question", question);
    json_add_integer(out, "left_ms", question->deadline - clock_milliseconds());
    add_shown(out, "shown", question->shown);
    add_shown(out, "lineage", question->lineage);
    add_shown(out, "shown_folder", question->shown_folder);
    add_shown(out, "earlier", question->earlier);
    json_add_boolean(out, "by_default", question->by_default);
    json_add_boolean(out, "may_keep", question->may_keep);
    json_add_boolean(out, "may_keep_everywhere", question->may_keep_everywhere);
    json_add_boolean(out, "in_session", question->in_session);
    json_begin_array(out, "widths");
    for (size_t i = 0; i < question->width_count; i++)
        add_shown(out, NULL, question->widths[i]);
    json_end_array(out);
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

void control_add_withdrawal(struct buffer *out, uint64_t id)
{
    buffer_format(out, "{\"withdrawn\":%" PRIu64 "}\n", id);
}

void control_add_complaint(struct buffer *out, const char *problem, struct span reply)
{
    AUTO_BUFFER struct buffer line = {0};

    (void)reply;
    json_begin_object(&line, NULL);
    json_add_text(&line, "malformed", problem);
    json_end_object(&line);
    buffer_format(out, "%s\n", buffer_text(&line));
}

static char *copy_text(struct span value)
{
    AUTO_BUFFER struct buffer text = {0};

    scan_text(value, &text);
    return buffer_take(&text);
}

static char *copy_if_given(struct span value)
{
    return value.start ? copy_text(value) : NULL;
}

static char **copy_texts(struct span array)
{
    struct cursor cursor = scan_array(array);
    char **texts = NULL;

    for (size_t count = 0;; count++) {
        struct span element;

        texts = array_grow(texts, count, sizeof *texts);
        texts[count] = scan_next_element(&cursor, &element) ? copy_text(element) : NULL;
        if (!texts[count])
            return texts;
    }
}

static int64_t number_in(struct span object, const char *key)
{
    int64_t number;

    return scan_integer(scan_find(object, key), &number) ? number : 0;
}

struct question *control_parse_question(struct span line)
{
    struct span core = scan_find(line, "question");
    struct span stack = scan_find(core, "stack");
    struct span change = scan_find(core, "change");
    struct span reason = scan_find(core, "reason");
    struct span warning = scan_find(core, "warning");
    enum kind kind = 0;

    while (kind < KIND_COUNT && !scan_is_text(scan_find(core, "kind"), kind_name(kind)))
        kind++;
    if (kind == KIND_COUNT)
        return NULL;

    struct question *question = must_allocate(1, sizeof *question);
    *question = (struct question){
        .id = (uint64_t)number_in(core, "id"),
        .deadline = clock_milliseconds() + number_in(line, "left_ms"),
        .kind = kind,
        .subject = copy_text(scan_find(core, "subject")),
        .shown = copy_text(scan_find(line, "shown")),
        .rule = copy_text(scan_find(core, "rule")),
        .by_default = span_equal(scan_find(line, "by_default"), "true"),
        .pid = (pid_t)number_in(core, "pid"),
        .argv = copy_texts(scan_find(core, "argv")),
        .lineage = copy_text(scan_find(line, "lineage")),
        .earlier = copy_if_given(scan_find(line, "earlier")),
        .stack = stack.start ? must_copy_bytes(stack.start, stack.length) : NULL,
        .change = change.start ? copy_text(change) : NULL,
        .reason = change.start || reason.start ? copy_text(reason) : NULL,
        .warning = warning.start ? copy_text(warning) : NULL,
        .under = copy_if_given(scan_find(core, "under")),
        .folder = copy_if_given(scan_find(core, "folder")),
        .shown_folder = copy_if_given(scan_find(line, "shown_folder")),
        .may_keep = span_equal(scan_find(line, "may_keep"), "true"),
        .in_session = span_equal(scan_find(line, "in_session"), "true"),
        .may_keep_everywhere = span_equal(scan_find(line, "may_keep_everywhere"), "true"),
    };

    struct cursor widths = scan_array(scan_find(line, "widths"));
    for (struct span width;
         question->width_count < MOST_WIDTHS && scan_next_element(&widths, &width);)
        question->widths[question->width_count++] = copy_text(width);
    return question;
}
