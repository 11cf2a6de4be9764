/* Names that some file system takes for one name. */
#include "base/fold.h"

#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

#include "base/text.h"

enum {
    DOTLESS_I = 0x131, /* whose upper case is I, though folding leaves it alone */
    /* WSL and SMB store a character that Windows forbids, such as ":", this much higher. */
    WINDOWS_SHIFT = 0xf000,
    FIRST_WIDE = 0x80,
};

#define FOLDING (UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_IGNORE | UTF8PROC_STABLE)

static bool is_ascii(const char *text, size_t length)
{
    unsigned all = 0;

    for (size_t i = 0; i < length; i++)
        all |= (unsigned char)text[i];
    return all < FIRST_WIDE;
}

/* Windows drops these from the end of a name, and so do Linux's drivers for FAT. */
static bool is_dropped_at_end(char byte)
{
    return byte == '.' || byte == ' ';
}

/* Negative if the text is not UTF-8, or is too long to be a name. */
static ssize_t fold_wide(const char *text, size_t length, bool unshifts, char out[FOLDED_SIZE])
{
    utf8proc_int32_t characters[FOLDED_SIZE + 1];
    ssize_t count = utf8proc_decompose((const utf8proc_uint8_t *)text, (ssize_t)length, characters,
                                       FOLDED_SIZE, FOLDING);

    if (count < 0 || count > FOLDED_SIZE)
        return -1;
    for (utf8proc_int32_t *at = characters; at < characters + count; at++) {
        if (*at == DOTLESS_I)
            *at = 'i';
        else if (unshifts && *at > WINDOWS_SHIFT && *at < WINDOWS_SHIFT + FIRST_WIDE)
            *at -= WINDOWS_SHIFT;
    }

    ssize_t size = utf8proc_reencode(characters, count, FOLDING);
    size = MIN(size, FOLDED_SIZE - 1);
    if (size > 0)
        memcpy(out, characters, (size_t)size);
    return size;
}

static size_t fold(const char *text, size_t length, bool is_name, char out[FOLDED_SIZE])
{
    ssize_t wide = is_ascii(text, length) ? -1 : fold_wide(text, length, is_name, out);
    size_t size = wide < 0 ? MIN(length, FOLDED_SIZE - 1) : (size_t)wide;

    for (size_t i = 0; i < size; i++)
        out[i] = fold_ascii(wide < 0 ? text[i] : out[i]);
    while (is_name && size && is_dropped_at_end(out[size - 1]))
        size--;
    out[size] = '\0';
    return size;
}

size_t fold_text(const char *text, size_t length, char out[FOLDED_SIZE])
{
    return fold(text, length, false, out);
}

size_t fold_name(const char *name, size_t length, char out[FOLDED_SIZE])
{
    return fold(name, length, true, out);
}

bool fold_is_simple(const char *name, size_t length)
{
    return length < FOLDED_SIZE && is_ascii(name, length) &&
           !(length && is_dropped_at_end(name[length - 1]));
}

/* Letter by letter, as Windows compares. Its tables pair no wide letter with an ASCII one. */
static bool differ_in_case_alone(const char *one, const char *other, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t left, right;

        size = text_decode(one + at, length - at, &left);
        if (size == 0 || text_decode(other + at, length - at, &right) != size ||
            utf8proc_toupper((utf8proc_int32_t)left) != utf8proc_toupper((utf8proc_int32_t)right))
            return false;
    }
    return true;
}

enum likeness fold_compare(const char *one, size_t one_length, const char *other,
                           size_t other_length)
{
    char one_folded[FOLDED_SIZE], other_folded[FOLDED_SIZE];

    if (one_length == other_length && memcmp(one, other, one_length) == 0)
        return LIKENESS_EXACT;
    fold_name(one, one_length, one_folded);
    fold_name(other, other_length, other_folded);
    if (!text_equal(one_folded, other_folded))
        return LIKENESS_NONE;
    return one_length == other_length && differ_in_case_alone(one, other, one_length)
               ? LIKENESS_CASE
               : LIKENESS_LOOSE;
}
