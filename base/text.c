/* Text of unknown origin: checking it, and showing it so that it stays text. */
#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"

enum {
    LONGEST_SUGGESTION = 40
};

size_t text_decode(const char *bytes, size_t length, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *in = (const unsigned char *)bytes;

    if (length == 0 || (in[0] >= 0x80 && in[0] < 0xc0) || in[0] >= 0xf8)
        return 0;
    if (in[0] < 0x80) {
        *character = in[0];
        return 1;
    }

    size_t size = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;
    uint32_t value = in[0] & (0x7fU >> size);
    if (size > length)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (in[i] & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return size;
}

bool text_is_visible(uint32_t character)
{
    static const uint32_t hidden[][2] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0xad, 0xad},       {0x61c, 0x61c},
        {0x180e, 0x180e}, {0x200b, 0x200f}, {0x2028, 0x202e},   {0x2060, 0x206f},
        {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe007f},
    };

    for (size_t i = 0; i < COUNT_OF(hidden) && character >= hidden[i][0]; i++)
        if (character <= hidden[i][1])
            return false;
    return true;
}

static size_t visible_length(const char *text, const char *end)
{
    const char *at = text;

    for (size_t size; at < end; at += size) {
        uint32_t character;

        if (*at >= ' ' && *at <= '~')
            size = 1;
        else if (!(size = text_decode(at, (size_t)(end - at), &character)) ||
                 !text_is_visible(character))
            break;
    }
    return (size_t)(at - text);
}

void text_escape(struct buffer *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = visible_length(text, end);

        buffer_add(out, text, length);
        text += length;
        if (text < end)
            buffer_format(out, "\\x%02x", (unsigned char)*text++);
    }
}

void text_escape_lines(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t\n");
        AUTO_FREE char *piece = must_copy_bytes(text, length);

        text_escape(out, piece);
        text += length;
        if (*text)
            buffer_add_byte(out, *text++);
    }
}

void text_quote(struct buffer *out, const char *word)
{
    const char *plain = word;

    while (isalnum((unsigned char)*plain) || (*plain && strchr("@%+=:,./_-", *plain)))
        plain++;
    if (*word && !*plain) {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_byte(out, *word);
    }
    buffer_add_byte(out, '\'');
}

/* Edits between two short words, where swapping neighbours counts as one. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    size_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1] = {{0}};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *text_suggest(const char *typed, const char *const *words, size_t count)
{
    size_t length = strlen(typed);
    size_t least = length <= 4 ? 2 : length <= 8 ? 3 : 4;
    const char *closest = NULL;

    for (size_t i = 0; i < count && length <= LONGEST_SUGGESTION; i++) {
        size_t other = strlen(words[i]);
        if (other > LONGEST_SUGGESTION)
            continue;

        size_t distance = edit_distance(typed, length, words[i], other);
        if (distance < least) {
            least = distance;
            closest = words[i];
        }
    }
    return closest;
}
