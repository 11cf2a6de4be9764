/* Writes JSON into a buffer. */
#include "base/json.h"

#include "base/text.h"

static bool needs_comma(const struct buffer *out)
{
    if (out->length == 0)
        return false;

    char last = out->data[out->length - 1];
    return last != '{' && last != '[' && last != ',' && last != ':' && last != '\n';
}

/* Adds the comma, the key and `length` bytes for the caller to fill. NULL if there is no room. */
static char *add_member(struct buffer *out, const char *key, size_t length)
{
    size_t key_length = key ? strlen(key) : 0;
    bool comma = needs_comma(out);
    size_t total = (comma ? 1U : 0U) + (key ? key_length + 3 : 0) + length;
    char *next = buffer_reserve(out, total);

    if (!next)
        return NULL;
    if (comma)
        *next++ = ',';
    if (key) {
        *next++ = '"';
        next = mempcpy(next, key, key_length);
        *next++ = '"';
        *next++ = ':';
    }
    buffer_advance(out, total);
    return next;
}

static void add_bytes(struct buffer *out, const char *key, const char *value, size_t length)
{
    char *room = add_member(out, key, length);

    if (room)
        memcpy(room, value, length);
}

void json_begin_object(struct buffer *out, const char *key)
{
    add_bytes(out, key, "{", 1);
}

void json_end_object(struct buffer *out)
{
    buffer_add_byte(out, '}');
}

void json_begin_array(struct buffer *out, const char *key)
{
    add_bytes(out, key, "[", 1);
}

void json_end_array(struct buffer *out)
{
    buffer_add_byte(out, ']');
}

static bool is_plain(char byte)
{
    return (unsigned char)(byte - ' ') < 0x7f - ' ' && byte != '"' && byte != '\\';
}

static size_t plain_length(const char *text)
{
    size_t length = 0;

    while (is_plain(text[length]))
        length++;
    return length;
}

static void add_code_unit(struct buffer *out, uint32_t unit)
{
    char escape[6] = {'\\', 'u'};

    for (size_t i = sizeof escape; i > 2; unit >>= 4)
        escape[--i] = "0123456789abcdef"[unit & 0xf];
    buffer_add(out, escape, sizeof escape);
}

static void add_escape(struct buffer *out, uint32_t character)
{
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};

    if (character < sizeof letters && letters[character]) {
        buffer_add(out, (char[]){'\\', letters[character]}, 2);
    } else if (character > 0xffff) {
        add_code_unit(out, 0xd800 + ((character - 0x10000) >> 10));
        add_code_unit(out, 0xdc00 + (character & 0x3ff));
    } else {
        add_code_unit(out, character);
    }
}

/* Adds the character at `*text`, which is not plain ASCII, and steps over it. */
static bool add_special(struct buffer *out, const char **text)
{
    uint32_t character;
    size_t size = text_decode(*text, strnlen(*text, 4), &character);

    if (size == 0)
        buffer_add_text(out, "\xef\xbf\xbd");
    else if (size > 1 && text_is_visible(character))
        buffer_add(out, *text, size);
    else
        add_escape(out, character);
    *text += size ? size : 1;
    return size != 0;
}

bool json_add_text(struct buffer *out, const char *key, const char *text)
{
    bool exact = true;

    if (!text) {
        json_add_raw(out, key, "null");
        return true;
    }

    size_t length = plain_length(text);
    char *room = add_member(out, key, length + 1 + !text[length]);
    if (!room)
        return true;
    *room = '"';
    room = mempcpy(room + 1, text, length);
    if (!text[length]) {
        *room = '"';
        return true;
    }
    for (text += length; *text; text += length) {
        exact &= add_special(out, &text);
        length = plain_length(text);
        buffer_add(out, text, length);
    }
    buffer_add_byte(out, '"');
    return exact;
}

void json_add_texts(struct buffer *out, const char *key, char *const *texts)
{
    json_begin_array(out, key);
    for (; *texts; texts++)
        json_add_text(out, NULL, *texts);
    json_end_array(out);
}

void json_add_integer(struct buffer *out, const char *key, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits;
    char *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    add_bytes(out, key, first, (size_t)(end - first));
}

void json_add_boolean(struct buffer *out, const char *key, bool value)
{
    json_add_raw(out, key, value ? "true" : "false");
}

void json_add_raw(struct buffer *out, const char *key, const char *value)
{
    add_bytes(out, key, value, strlen(value));
}
