/* Checks the HTTP helper's reports. */
#include "supervisor/network/http_reports.h"

#include <errno.h>

#include "base/text.h"
#include "supervisor/network/parser_checks.h"

enum {
    HIGHEST_STATUS = 999
};

static bool is_within(const char *text, char lowest, size_t longest)
{
    size_t length = 0;

    while (text[length] >= lowest && text[length] <= '~')
        length++;
    return !text[length] && length <= longest;
}

static bool is_word(const char *text, size_t longest)
{
    return is_within(text, '!', longest);
}

static bool is_cause(const char *text)
{
    return is_within(text, ' ', LONGEST_CAUSE);
}

static bool is_request(const struct checked_report *checked)
{
    const char *const *texts = checked->texts;
    const char *host = texts[TEXT_HOST];

    return *texts[TEXT_METHOD] && is_word(texts[TEXT_METHOD], LONGEST_METHOD) &&
           (*host ? strlen(host) < HTTP_HOST_SIZE && parser_check_host(host)
                  : *texts[TEXT_FAULT]) &&
           checked->report.port > 0 && *texts[TEXT_PATH] == '/' && !strchr(texts[TEXT_PATH], '?') &&
           is_word(texts[TEXT_PATH], LONGEST_TARGET) &&
           is_word(texts[TEXT_QUERY], LONGEST_TARGET) && is_cause(texts[TEXT_FAULT]) &&
           is_cause(texts[TEXT_FOREIGN]) && is_within(texts[TEXT_PLACES], PLACE_NONE, SIZE_MAX);
}

static bool are_tokens(const char *const *texts)
{
    for (size_t i = 0; i < TOKEN_TEXTS; i++)
        if (!is_within(texts[i], ' ', LONGEST_TOKEN))
            return false;
    return true;
}

/* One certificate and nothing else, since the run's clients will trust all that is there. */
static bool is_certificate(const char *text)
{
    const char *body = text_after(text, "-----BEGIN CERTIFICATE-----\n");

    return body && text_equal(body + strspn(body, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                                  "abcdefghijklmnopqrstuvwxyz0123456789+/=\n"),
                              "-----END CERTIFICATE-----\n");
}

static bool take_texts(struct span rest, size_t count, const char **texts)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strnlen(rest.start, rest.length);

        if (length == rest.length)
            return false;
        texts[i] = rest.start;
        rest = (struct span){rest.start + length + 1, rest.length - length - 1};
    }
    return rest.length == 0;
}

bool http_report_check(struct span packet, struct checked_report *out)
{
    const struct http_report *report = &out->report;

    *out = (struct checked_report){0};
    if (packet.length < sizeof *report)
        return false;
    memcpy(&out->report, packet.start, sizeof *report);

    struct span rest = {packet.start + sizeof *report, packet.length - sizeof *report};
    if (report->sent > INT64_MAX / 2 || report->received > INT64_MAX / 2)
        return false;
    switch (report->kind) {
    case REPORT_AUTHORITY:
        return take_texts(rest, 1, out->texts) && is_certificate(*out->texts);
    case REPORT_REQUEST:
        return take_texts(rest, REQUEST_TEXTS, out->texts) && is_request(out);
    case REPORT_DONE:
        return take_texts(rest, 1, out->texts) && is_cause(*out->texts) &&
               report->status <= HIGHEST_STATUS;
    case REPORT_FAILURE:
        return take_texts(rest, 1, out->texts) && is_cause(*out->texts) &&
               report->status < LINK_FAILURES;
    case REPORT_TOKENS:
        return take_texts(rest, TOKEN_TEXTS, out->texts) && are_tokens(out->texts);
    case REPORT_REDIAL:
        return rest.length == 0;
    case REPORT_CLOSED:
        return rest.length == 0 && (report->status == 0 || report->status == ECONNRESET);
    default:
        return false;
    }
}
