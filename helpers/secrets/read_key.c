/* Tells a file that is a private key from one that only speaks of keys, or quotes one in code. */
#include "audit/credential.h"
#include "base/token.h"
#include "helpers/secrets/listing.h"

enum {
    DER_SEQUENCE = 0x30,
    DER_INTEGER = 0x02,
    DER_OCTETS = 0x04,
};

/* PKCS #1, PKCS #8 and SEC 1: a sequence that fills the file, and starts with a version. */
static bool is_der_key(struct span text)
{
    const uint8_t *bytes = (const uint8_t *)text.start;
    size_t header = 2, length = 0;

    if (text.length < 16 || bytes[0] != DER_SEQUENCE || bytes[1] > 0x82)
        return false;
    if (bytes[1] < 0x80)
        length = bytes[1];
    for (size_t count = bytes[1] < 0x80 ? 0 : bytes[1] - 0x80U; count; count--)
        length = length << 8 | bytes[header++];
    bytes += header;
    return header + length == text.length && bytes[0] == DER_INTEGER && bytes[1] == 1 &&
           bytes[2] <= 1 &&
           (bytes[3] == DER_SEQUENCE || bytes[3] == DER_INTEGER || bytes[3] == DER_OCTETS);
}

/* Certificates, comments and OpenSSL's descriptions may come first, but no string or code block. */
static bool is_armoured_key(struct span text)
{
    for (const char *at = text.start; *(at += strspn(at, BLANKS)); at = line_end(at)) {
        struct span line = between(at, line_end(at));

        if (span_starts(line, "-----BEGIN ") || span_starts(line, "---- BEGIN ")) {
            if (span_search(line, "PRIVATE KEY"))
                return credential_holds_key(between(at, span_end(text)));
        } else if (span_starts(line, "AGE-SECRET-KEY-1")) {
            return token_length(line.start, line.length);
        } else if (*at != '#' && !span_starts(line, "subject") && !span_starts(line, "issuer") &&
                   (span_find(line, '"') || span_find(line, '`') || span_search(line, "'''"))) {
            return false;
        }
    }
    return false;
}

static bool is_service_account(struct span text)
{
    return text.start[strspn(text.start, BLANKS)] == '{' && span_search(text, "\"private_key\"") &&
           credential_holds_key(text);
}

void read_key(struct listing *listing)
{
    struct span text = listing->text;

    if (is_der_key(text) || is_armoured_key(text) || is_service_account(text) ||
        span_starts(text, "PuTTY-User-Key-File-") ||
        memmem(text.start, text.length, WIDE_KEY_LABEL, sizeof WIDE_KEY_LABEL - 1)) {
        listing_add(listing, TYPE_PAIR, between(text.start, text.start), text, text);
        listing_add_secret(listing, 0, SECRET_VALUE, text, (struct span){0});
    }
}
