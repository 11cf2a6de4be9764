/* Output is redacted alike however it is cut into pieces. */
#include <criterion/criterion.h>
#include <errno.h>
#include <sys/param.h>

#include "helpers/message.h"
#include "helpers/tty/protocol.h"
#include "supervisor/limits/redact.h"

/* In two halves, so that no scanner takes this file for a leak. */
#define TOKEN \
    "ghp"     \
    "_abcdefghijklmnopqrstuvwxyz0123456789"

static int ask(const struct buffer *job, struct buffer *reply)
{
    token_finder_work(job, reply);
    return 0;
}

static void expect_redacted(const char *text, size_t length, const char *wanted,
                            size_t wanted_length)
{
    struct mask mask = {0};
    const struct redactor redactor = {&mask.plain, ask};

    mask_add(&mask, "first-value");
    mask_add(&mask, "value-second");
    for (size_t piece = 1; piece <= length; piece++) {
        AUTO_BUFFER struct buffer out = {0};
        struct redaction redaction = {0};

        for (size_t at = 0; at < length; at += piece)
            redact_pass(&redaction, &redactor, text + at, MIN(piece, length - at), &out);
        redact_end(&redaction, &redactor, &out);
        cr_assert(out.length == wanted_length && memcmp(out.data, wanted, wanted_length) == 0,
                  "in pieces of %zu: %s", piece, out.data);
    }
    mask_free(&mask);
}

#define REDACTS(text, wanted) expect_redacted(text, sizeof(text) - 1, wanted, sizeof(wanted) - 1)

Test(limits_redact, values_and_tokens_are_masked)
{
    REDACTS("a first-value, b " TOKEN "\n", "a [masked], b [masked]\n");
    REDACTS(TOKEN, "[masked]");
    REDACTS("first-valuefirst-value", "[masked][masked]");
}

Test(limits_redact, values_that_overlap_leave_nothing)
{
    REDACTS("<first-value-second>", "<[masked]>");
}

Test(limits_redact, a_token_is_found_after_a_colour_or_an_escape_and_not_inside_a_word)
{
    REDACTS("\033[1;31m" TOKEN "\033[0m", "\033[1;31m[masked]\033[0m");
    REDACTS("\033[?25h" TOKEN, "\033[?25h[masked]");
    REDACTS("\033(B" TOKEN, "\033(B[masked]");
    REDACTS("\"line\\n" TOKEN "\"", "\"line\\n[masked]\"");
    REDACTS("x" TOKEN, "x" TOKEN);
}

Test(limits_redact, other_bytes_pass_unchanged)
{
    REDACTS("\0\xff first-val ghp_ first-v", "\0\xff first-val ghp_ first-v");
}

Test(limits_redact, a_pause_lets_out_only_the_first_few_bytes)
{
    AUTO_BUFFER struct buffer out = {0};
    struct redaction redaction = {0};
    struct mask mask = {0};
    const struct redactor redactor = {&mask.plain, ask};

    mask_add(&mask, "first-value");
    for (const char *next = "> first-value."; *next; next++) {
        redact_pass(&redaction, &redactor, next, 1, &out);
        redact_pause(&redaction, &out);
    }
    cr_expect_str_eq(out.data, "> firs[masked].");
    redact_end(&redaction, &redactor, &out);
    mask_free(&mask);
}

static struct lie {
    uint32_t reached;
    struct token_place places[2];
    size_t size;
} lie;

static int tell_lie(const struct buffer *job, struct buffer *reply)
{
    (void)job;
    message_add(reply, &(struct token_progress){lie.reached, 0}, sizeof(struct token_progress));
    message_add(reply, lie.places, lie.size);
    return 0;
}

Test(limits_redact, a_helper_that_lies_can_neither_unmask_a_value_nor_point_outside_the_text)
{
    static const char text[] = "a first-value.";
    const uint32_t length = sizeof text - 1;
    const size_t one = sizeof(struct token_place);
    const struct lie lies[] = {
        {.reached = length + 1},
        {length, {{length, 1}}, one},
        {length, {{1, length}}, one},
        {length, {{1, UINT32_MAX}}, one},
        {length, {{3, 1}, {1, 1}}, 2 * one},
        {length, {{0, 1}}, one - 1},
    };
    AUTO_BUFFER struct buffer out = {0};
    struct redaction redaction = {0};
    struct mask mask = {0};
    const struct redactor redactor = {&mask.plain, tell_lie};

    mask_add(&mask, "first-value");
    for (size_t i = 0; i < sizeof lies / sizeof *lies; i++) {
        lie = lies[i];
        cr_assert_eq(redact_pass(&redaction, &redactor, text, length, &out), -EBADMSG);
        redact_pause(&redaction, &out);
        cr_assert_eq(out.length, 0);
    }
    lie = (struct lie){length, {{2, 1}}, one};
    cr_assert_eq(redact_pass(&redaction, &redactor, text, length, &out), 0);
    cr_assert_eq(redact_end(&redaction, &redactor, &out), 0);
    cr_assert_str_eq(out.data, "a [masked].");
    mask_free(&mask);
}
