/* The ways in which the web spells a byte. */
#include "helpers/http/secrets/escapes.h"

#include <ctype.h>
#include <sodium.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/hex.h"
#include "base/text.h"

enum {
    MOST_BACKSLASHES = 4, /* as JSON within JSON has */
    MOST_PERCENT_LAYERS = 3,
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* The number that `count` hex digits at `at` make, or -1. */
static long hex_at(struct span text, size_t at, size_t count)
{
    return at + count <= text.length ? hex_number(text.start + at, count) : -1;
}

/* A URL within a URL is escaped again, so "+" becomes "%252B". */
static size_t read_percent(struct span text, char *byte)
{
    size_t width = 1;

    for (int layer = 0; layer < MOST_PERCENT_LAYERS && *byte == '%'; layer++, width += 2) {
        long value = hex_at(text, width, 2);

        if (value < 0)
            break;
        *byte = (char)value;
    }
    return width;
}

/* Of a character beyond a byte, the low byte stands for it. */
static size_t read_backslash(struct span text, char *byte)
{
    size_t at = 1;

    while (at < MIN(text.length, MOST_BACKSLASHES) && text.start[at] == '\\')
        at++;
    if (at == text.length)
        return 1;

    size_t count = text.start[at] == 'u' ? 4 : text.start[at] == 'x' ? 2 : 0;
    long value = count ? hex_at(text, at + 1, count) : -1;
    *byte = (char)(value < 0 ? text.start[at] : value);
    return at + 1 + (value < 0 ? 0 : count);
}

static size_t read_entity(struct span text, char *byte)
{
    static const char *const named[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    char copy[LONGEST_ESCAPE + 1] = "", *end;

    memcpy(copy, text.start, MIN(text.length, LONGEST_ESCAPE));
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (text_after(copy, named[i] + 1)) {
            *byte = *named[i];
            return strlen(named[i] + 1);
        }
    }

    bool is_hex = tolower((unsigned char)copy[2]) == 'x';
    long value = strtol(copy + 2 + is_hex, &end, is_hex ? 16 : 10);
    if (copy[1] != '#' || value <= 0 || *end != ';')
        return 1;
    *byte = (char)value;
    return (size_t)(end + 1 - copy);
}

size_t escape_read(struct span text, char *byte)
{
    switch (*byte = *text.start) {
    case '%':
        return read_percent(text, byte);
    case '\\':
        return read_backslash(text, byte);
    case '&':
        return read_entity(text, byte);
    default:
        return 1;
    }
}

void escape_overwrite(char *spelling, size_t width, char byte)
{
    static const char hex[] = "0123456789ABCDEF";
    bool is_unicode = *spelling == '\\' && width >= strlen("\\u0000");

    if (!is_unicode && (*spelling != '%' || width == 1)) {
        memset(spelling, byte, width);
        return;
    }
    if (is_unicode)
        memset(spelling + width - 4, '0', 2);
    spelling[width - 2] = hex[(unsigned char)byte >> 4];
    spelling[width - 1] = hex[byte & 0xf];
}

bool parameter_next(struct span *rest, const char *separators, struct parameter *out)
{
    size_t length = 0;

    if (rest->length == 0)
        return false;
    while (length < rest->length && !strchr(separators, rest->start[length]))
        length++;

    const char *end = rest->start + length, *equals = memchr(rest->start, '=', length);
    out->name = (struct span){rest->start, (size_t)((equals ?: end) - rest->start)};
    out->value =
        equals ? (struct span){equals + 1, (size_t)(end - equals - 1)} : (struct span){end, 0};
    length += length < rest->length;
    *rest = (struct span){rest->start + length, rest->length - length};
    return true;
}

void parameter_decode(struct span text, struct buffer *out)
{
    for (size_t at = 0; at < text.length; at++) {
        long value = text.start[at] == '%' ? hex_at(text, at + 1, 2) : -1;

        buffer_add_byte(out, (char)(value > 0 ? value : text.start[at]));
        at += value > 0 ? 2 : 0;
    }
}

void parameter_encode(const char *text, struct buffer *out)
{
    for (; *text; text++)
        buffer_format(out, isalnum((unsigned char)*text) || strchr("-._~", *text) ? "%c" : "%%%02X",
                      (unsigned char)*text);
}

struct span query_of(const char *url)
{
    const char *mark = strchrnul(url, '?'), *query = mark + (*mark != '\0');

    return (struct span){query, strcspn(query, "#")};
}

void base64_encode(struct span bytes, struct buffer *out)
{
    size_t size = sodium_base64_ENCODED_LEN(bytes.length, sodium_base64_VARIANT_ORIGINAL);
    char *room = buffer_reserve(out, size);

    sodium_bin2base64(room, size, (const unsigned char *)bytes.start, bytes.length,
                      sodium_base64_VARIANT_ORIGINAL);
    buffer_advance(out, size - 1);
}

bool base64_decode(const char *text, struct buffer *out)
{
    size_t length = strlen(text), decoded;
    unsigned char *room = (unsigned char *)buffer_reserve(out, length + 1);
    bool is_sound = sodium_base642bin(room, length, text, length, "=", &decoded, NULL,
                                      sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0;

    buffer_advance(out, is_sound ? decoded : 0);
    return is_sound;
}

int base64_digit_value(char digit)
{
    const char *found = digit ? strchr(digits, digit == '-'   ? '+'
                                               : digit == '_' ? '/'
                                                              : digit)
                              : NULL;

    return found ? (int)(found - digits) : -1;
}

char base64_digit(int value)
{
    return digits[value];
}
