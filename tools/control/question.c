/* Reads a question from its line. */
#include "tools/control/question.h"

#include "base/array.h"
#include "base/clock.h"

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
