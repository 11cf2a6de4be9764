/* Fuzzes the terminal's helpers, and the supervisor's reading of what they reply. */
#include <sys/param.h>

#include "base/memory.h"
#include "helpers/message.h"
#include "supervisor/limits/redact.h"
#include "supervisor/prompt/terminal_follower.h"
#include "supervisor/prompt/terminal_outer.h"

#define VALUE "dummy-value"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static struct field input;

static void add_event(struct buffer *job, const char *event, struct field bytes)
{
    message_add_text(job, event);
    message_add(job, &(int64_t){0}, sizeof(int64_t));
    message_add(job, bytes.data, bytes.length);
}

/* No output may make an honest follower say what the supervisor refuses. */
static void follow(void)
{
    AUTO_BUFFER struct buffer job = {0}, reply = {0}, shown = {0};
    struct display_state report;

    for (size_t i = 0; i < input.length; i++)
        buffer_add(&shown, input.data + i, input.data[i] != ENQUIRY);
    add_event(&job, EVENT_OUTPUT, (struct field){buffer_text(&shown), shown.length});
    add_event(&job, EVENT_INPUT, input);
    add_event(&job, EVENT_DISPLAY, (struct field){"", 0});
    follower_work(&job, &reply);
    if (!follower_parse_state(&reply, &report))
        abort();
}

static int ask_honestly(const struct buffer *job, struct buffer *reply)
{
    token_finder_work(job, reply);
    return 0;
}

/* The input is the reply's two fields. */
static int ask_a_liar(const struct buffer *job, struct buffer *reply)
{
    size_t head = MIN(input.length, sizeof(struct token_progress));

    (void)job;
    message_add(reply, input.data, head);
    message_add(reply, input.data + head, input.length - head);
    return 0;
}

static int redact(const struct redactor *redactor, struct field text, size_t piece,
                  struct buffer *out)
{
    struct redaction redaction = {0};
    int result = 0;

    for (size_t at = 0; result == 0 && at < text.length; at += piece)
        result =
            redact_pass(&redaction, redactor, text.data + at, MIN(piece, text.length - at), out);
    if (result == 0)
        result = redact_end(&redaction, redactor, out);
    if (memmem(buffer_text(out), out->length, VALUE, strlen(VALUE)))
        abort();
    return result;
}

static void redact_every_way(void)
{
    static const char text[] = "a " VALUE ", and " VALUE ".";
    static struct mask mask;
    const struct redactor honest = {&mask.plain, ask_honestly}, liar = {&mask.plain, ask_a_liar};
    AUTO_BUFFER struct buffer whole = {0}, in_pieces = {0}, lied_about = {0};

    if (!mask.plain.count)
        mask_add(&mask, VALUE);
    if (redact(&honest, input, input.length, &whole) < 0 ||
        redact(&honest, input, 1 + input.length % 13, &in_pieces) < 0 ||
        whole.length != in_pieces.length ||
        memcmp(buffer_text(&whole), buffer_text(&in_pieces), whole.length) != 0)
        abort();
    redact(&liar, (struct field){text, strlen(text)}, strlen(text), &lied_about);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_FREE char *text = must_copy_bytes(bytes, length);
    struct display_state report;

    input = (struct field){text, length};
    follow();
    redact_every_way();
    if (follower_parse_state(&(struct buffer){.data = text, .length = length}, &report) &&
        report.region[strspn(report.region, "0123456789;")])
        abort();
    return 0;
}
