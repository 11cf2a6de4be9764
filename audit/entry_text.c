/* The texts of a record, for the commands that show a log. */
#include <inttypes.h>

#include "audit/entry.h"
#include "audit/record.h"
#include "base/error.h"
#include "base/text.h"

static struct span hex_of(const struct entry *entry, const char *key)
{
    size_t length = strlen(key);

    for (size_t i = entry->member_count; i-- > 0;) {
        struct span name = entry->members[i].key;

        if (name.length == length + 4 && memcmp(name.start + length, "_hex", 4) == 0 &&
            memcmp(name.start, key, length) == 0)
            return entry->members[i].value;
    }
    return (struct span){0};
}

bool entry_bytes(const struct entry *entry, const char *key, struct buffer *out)
{
    struct span value = entry_get(entry, key);

    return value.start && (scan_hex(hex_of(entry, key), out) || scan_text(value, out));
}

void entry_words(const struct entry *entry, struct buffer *words)
{
    struct cursor texts = scan_array(entry_get(entry, "argv"));
    struct cursor exact = scan_array(entry_get(entry, "argv_hex"));

    for (struct span text, hex; scan_next_element(&texts, &text);) {
        if (!scan_next_element(&exact, &hex) || !scan_hex(hex, words))
            scan_text(text, words);
        buffer_add_byte(words, '\0');
    }
}

void entry_command(const struct entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer word = {0};
    struct cursor words = scan_array(entry_get(entry, "argv"));
    struct cursor exact = scan_array(hex_of(entry, "argv"));
    const char *separator = "";

    for (struct span text, hex; scan_next_element(&words, &text); separator = " ") {
        buffer_truncate(&word, 0);
        if (!scan_next_element(&exact, &hex) || !scan_hex(hex, &word))
            scan_text(text, &word);
        buffer_add_text(out, separator);
        text_quote(out, buffer_text(&word));
    }
}

void entry_request_target(const struct entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer host = {0};
    struct span port = entry_get(entry, "port");
    int64_t number;

    if (!entry_bytes(entry, "host", &host))
        entry_bytes(entry, "addr", &host);
    buffer_format(out, strchr(buffer_text(&host), ':') ? "[%s]" : "%s", buffer_text(&host));
    if (scan_integer(port, &number) && !span_equal(port, "443"))
        buffer_format(out, ":%.*s", (int)port.length, port.start);
    entry_bytes(entry, "url", out);
}

void entry_notice_format(const struct entry *entry, const char *path)
{
    int64_t format;

    if (entry->seq == 0 && scan_integer(entry_get(entry, "format"), &format) &&
        format > AUDIT_FORMAT)
        say("%s is in format %" PRId64 " and this sysgate knows format %d; reading what it can",
            path, format, AUDIT_FORMAT);
}
