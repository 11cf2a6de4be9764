/* Reads JSON where it lies. Each skip_ function returns what follows, or NULL for bad input. */
#include "audit/scan.h"

#include "base/array.h"
#include "base/hex.h"
#include "base/text.h"

enum {
    REPLACEMENT = 0xfffd,
    UNIT_LENGTH = sizeof "\\u0000" - 1,
    MOST_DIGITS = 18,
};

static const char escape_letters[] = "\"\\/bfnrt";
static const char escape_bytes[] = "\"\\/\b\f\n\r\t";

static const char *skip_value(const char *at, const char *end, int depth);

static bool next_is(const char *at, const char *end, char byte)
{
    return at && at < end && *at == byte;
}

static const char *skip_space(const char *at, const char *end)
{
    while (at && at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

/* Steps over one piece of punctuation and the space around it. */
static const char *skip_mark(const char *at, const char *end, char mark)
{
    at = skip_space(at, end);
    return next_is(at, end, mark) ? skip_space(at + 1, end) : NULL;
}

/* The UTF-16 unit that a \u escape stands for, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    return end - at >= UNIT_LENGTH && at[0] == '\\' && at[1] == 'u' ? hex_number(at + 2, 4) : -1;
}

static const char *skip_escape(const char *at, const char *end)
{
    if (end - at >= 2 && at[1] && strchr(escape_letters, at[1]))
        return at + 2;
    return code_unit(at, end) < 0 ? NULL : at + UNIT_LENGTH;
}

static const char *skip_string(const char *at, const char *end)
{
    if (!next_is(at, end, '"'))
        return NULL;
    for (at++; at && at < end;) {
        unsigned char byte = (unsigned char)*at;
        uint32_t character;

        if (byte == '"')
            return at + 1;
        if (byte == '\\') {
            at = skip_escape(at, end);
        } else if (byte >= ' ' && byte < 0x80) {
            at++;
        } else {
            size_t size = text_decode(at, (size_t)(end - at), &character);
            at = size > 1 ? at + size : NULL;
        }
    }
    return NULL;
}

static const char *skip_digits(const char *at, const char *end)
{
    const char *first = at;

    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > first ? at : NULL;
}

static const char *skip_number(const char *at, const char *end)
{
    if (next_is(at, end, '-'))
        at++;
    at = next_is(at, end, '0') ? at + 1 : skip_digits(at, end);
    if (next_is(at, end, '.'))
        at = skip_digits(at + 1, end);
    if (next_is(at, end, 'e') || next_is(at, end, 'E')) {
        at++;
        at = skip_digits(next_is(at, end, '+') || next_is(at, end, '-') ? at + 1 : at, end);
    }
    return at;
}

static const char *skip_word(const char *at, const char *end)
{
    static const char *const words[] = {"true", "false", "null"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);

        if ((size_t)(end - at) >= length && memcmp(at, words[i], length) == 0)
            return at + length;
    }
    return NULL;
}

static const char *skip_container(const char *at, const char *end, int depth)
{
    char closer = *at == '{' ? '}' : ']';

    at = skip_space(at + 1, end);
    for (bool first = true; at && !next_is(at, end, closer); first = false) {
        if (!first)
            at = skip_mark(at, end, ',');
        if (closer == '}')
            at = skip_mark(skip_string(at, end), end, ':');
        at = skip_space(skip_value(at, end, depth + 1), end);
    }
    return at ? at + 1 : NULL;
}

static const char *skip_value(const char *at, const char *end, int depth)
{
    if (!at || at == end)
        return NULL;
    if (*at == '"')
        return skip_string(at, end);
    if (*at == '{' || *at == '[')
        return depth < SCAN_DEPTH_LIMIT ? skip_container(at, end, depth) : NULL;
    return *at >= 'a' ? skip_word(at, end) : skip_number(at, end);
}

struct cursor scan_members(struct span members)
{
    return (struct cursor){.next = members.start, .end = members.start + members.length};
}

static bool is_wrapped(struct span value, char opener, char closer)
{
    return value.length >= 2 && value.start[0] == opener && value.start[value.length - 1] == closer;
}

static struct cursor enter(struct span value, char opener, char closer)
{
    if (!is_wrapped(value, opener, closer))
        return (struct cursor){.failed = true};
    return scan_members((struct span){value.start + 1, value.length - 2});
}

struct cursor scan_object(struct span value)
{
    return enter(value, '{', '}');
}

struct cursor scan_array(struct span value)
{
    return enter(value, '[', ']');
}

static bool move_to(struct cursor *cursor, const char *next)
{
    cursor->next = next;
    cursor->failed = !next;
    return next;
}

/* Moves to the start of the next item, if there is one. */
static bool find_item(struct cursor *cursor)
{
    if (!move_to(cursor, skip_space(cursor->next, cursor->end)) || cursor->next == cursor->end)
        return false;
    if (cursor->started)
        return move_to(cursor, skip_mark(cursor->next, cursor->end, ','));
    cursor->started = true;
    return true;
}

static bool take_value(struct cursor *cursor, const char *start, struct span *out)
{
    if (!move_to(cursor, skip_value(start, cursor->end, 1)))
        return false;
    *out = (struct span){start, (size_t)(cursor->next - start)};
    return true;
}

bool scan_next_element(struct cursor *cursor, struct span *out)
{
    return find_item(cursor) && take_value(cursor, cursor->next, out);
}

bool scan_next_member(struct cursor *cursor, struct member *out)
{
    if (!find_item(cursor))
        return false;

    const char *key = cursor->next;
    const char *after = skip_string(key, cursor->end);
    if (!take_value(cursor, skip_mark(after, cursor->end, ':'), &out->value))
        return false;
    out->key = (struct span){key + 1, (size_t)(after - key) - 2};
    return true;
}

struct span scan_find(struct span object, const char *key)
{
    struct cursor cursor = scan_object(object);
    struct span found = {0};

    for (struct member member; scan_next_member(&cursor, &member);)
        if (span_equal(member.key, key))
            found = member.value;
    return found;
}

bool scan_is_text(struct span value, const char *text)
{
    return is_wrapped(value, '"', '"') &&
           span_equal((struct span){value.start + 1, value.length - 2}, text);
}

static void add_character(struct buffer *out, uint32_t character)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    unsigned char bytes[4];

    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3f));
    bytes[0] = (unsigned char)(leads[size] | character);
    buffer_add(out, bytes, size);
}

static const char *add_unescaped(struct buffer *out, const char *at, const char *end)
{
    int32_t unit = code_unit(at, end);

    if (unit < 0) {
        buffer_add_byte(out, escape_bytes[strchrnul(escape_letters, at[1]) - escape_letters]);
        return at + 2;
    }
    at += UNIT_LENGTH;

    int32_t low = code_unit(at, end);
    if (unit >= 0xd800 && unit < 0xdc00 && low >= 0xdc00 && low < 0xe000) {
        add_character(out, (uint32_t)(0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00)));
        return at + UNIT_LENGTH;
    }
    add_character(out,
                  unit == 0 || (unit >= 0xd800 && unit < 0xe000) ? REPLACEMENT : (uint32_t)unit);
    return at;
}

bool scan_text(struct span value, struct buffer *out)
{
    if (!is_wrapped(value, '"', '"'))
        return false;

    const char *end = value.start + value.length - 1;
    for (const char *at = value.start + 1; at < end;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));

        buffer_add(out, at, (size_t)((escape ? escape : end) - at));
        at = escape ? add_unescaped(out, escape, end) : end;
    }
    return true;
}

bool scan_hex(struct span value, struct buffer *out)
{
    size_t before = out->length;

    if (!is_wrapped(value, '"', '"') || value.length % 2)
        return false;
    for (size_t i = 1; i < value.length - 1; i += 2) {
        int32_t byte = hex_number(value.start + i, 2);

        if (byte <= 0) {
            buffer_truncate(out, before);
            return false;
        }
        buffer_add_byte(out, (char)byte);
    }
    return true;
}

bool scan_integer(struct span value, int64_t *out)
{
    size_t first = value.length && value.start[0] == '-' ? 1 : 0;
    int64_t number = 0;

    if (value.length == first || value.length - first > MOST_DIGITS)
        return false;
    for (size_t i = first; i < value.length; i++) {
        if (value.start[i] < '0' || value.start[i] > '9')
            return false;
        number = number * 10 + (value.start[i] - '0');
    }
    *out = first ? -number : number;
    return true;
}
