/*
 * opencode's auth.json, which it rewrites as it renews a token. A login there can also name a
 * server, from which a later session takes its settings or to which it sends a token.
 */
#include <sodium.h>

#include "audit/scan.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/settings/settings.h"

#define JSON_BLANKS " \t\r\n"

static bool is_harmless_member(struct member member)
{
    static const char *const tokens[] = {"key", "access", "refresh", "expires", "accountId", NULL};

    for (const char *const *name = tokens; *name; name++)
        if (span_equal(member.key, *name))
            return true;
    return span_equal(member.key, "type") &&
           (scan_is_text(member.value, "api") || scan_is_text(member.value, "oauth"));
}

static bool is_harmless_login(struct span login)
{
    struct cursor cursor = scan_object(login);

    for (struct member member; scan_next_member(&cursor, &member);)
        if (!is_harmless_member(member))
            return false;
    return !cursor.failed;
}

/* The digest tells a changed login from the one that the file had, and shows none of its tokens. */
static void report_login(struct member login, struct buffer *out)
{
    uint8_t digest[crypto_generichash_BYTES_MIN];
    char hex[2 * sizeof digest + 1];

    crypto_generichash(digest, sizeof digest, (const uint8_t *)login.value.start,
                       login.value.length, NULL, 0);
    sodium_bin2hex(hex, sizeof hex, digest, sizeof digest);

    AUTO_FREE char *name = must_copy_bytes(login.key.start, login.key.length);
    AUTO_FREE char *value = must_format("a login that can name a server (%s)", hex);
    settings_report(out, SETTING_UNKNOWN, name, value);
}

void opencode_logins_review(struct field text, struct buffer *out)
{
    size_t start = strspn(text.data, JSON_BLANKS), end = text.length;

    while (end > start && text.data[end - 1] && strchr(JSON_BLANKS, text.data[end - 1]))
        end--;

    struct cursor cursor = scan_object((struct span){text.data + start, end - start});
    for (struct member login; scan_next_member(&cursor, &login);)
        if (!is_harmless_login(login.value))
            report_login(login, out);
    if (cursor.failed)
        settings_report(out, SETTING_UNPARSED, "", "it is not a JSON object");
}
