/* Writes the messages of the control socket. */
#include "supervisor/prompt/control_protocol.h"

#include <inttypes.h>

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
