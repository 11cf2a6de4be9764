/* Globs over one name or word. */
#include "rules/match/glob.h"

#include "base/hex.h"
#include "base/text.h"

enum {
    FIRST_STRAY_BYTE = 0x110000 /* bytes that are not UTF-8 are numbered after all characters */
};

int glob_read_escape(const char **text, struct error *error)
{
    const char *at = *text + 1;

    if (!*at)
        return error_set(error, EINVAL, "it ends with a backslash; write \\\\ for a backslash");
    if (*at != 'x') {
        *text = at + 1;
        return (unsigned char)*at;
    }

    int byte = hex_number(at + 1, 2);
    if (byte < 0)
        return error_set(error, EINVAL, "\\x needs two hexadecimal digits, as in \\x20");
    if (byte == 0)
        return error_set(error, EINVAL, "no name can hold \\x00; remove it");
    *text = at + 3;
    return byte;
}

void glob_add_literal(struct buffer *glob, char byte)
{
    if (strchr("\\*?[]{},!^-", byte))
        buffer_add_byte(glob, '\\');
    buffer_add_byte(glob, byte);
}

int glob_from_text(const char *text, struct buffer *glob, struct error *error)
{
    for (;;) {
        const char *escape = strchrnul(text, '\\');

        buffer_add(glob, text, (size_t)(escape - text));
        if (!*escape)
            return 0;

        int byte = glob_read_escape(&escape, error);
        if (byte < 0)
            return byte;
        glob_add_literal(glob, (char)byte);
        text = escape;
    }
}

static uint32_t take_character(const char **text, size_t available)
{
    uint32_t character = (unsigned char)**text;
    size_t size = character < 0x80 ? 1 : text_decode(*text, available, &character);

    if (size == 0) {
        character = FIRST_STRAY_BYTE + (unsigned char)**text;
        size = 1;
    }
    *text += size;
    return character;
}

static uint32_t take_literal(const char **glob)
{
    if (**glob == '\\')
        ++*glob;
    return take_character(glob, (unsigned char)**glob < 0x80 ? 1 : strnlen(*glob, 4));
}

struct class_scan {
    const char *end; /* past the "]", or at the end of the glob */
    bool closed;
    bool matched;
    bool backwards;
};

/* Checking, skipping and matching share this, so they cannot disagree on where a class ends. */
static struct class_scan scan_class(const char *glob, uint32_t character)
{
    struct class_scan scan = {0};
    bool negated = glob[1] == '!' || glob[1] == '^';
    const char *first = glob + 1 + negated;

    for (glob = first; *glob && (*glob != ']' || glob == first);) {
        uint32_t low = take_literal(&glob);
        uint32_t high = low;

        if (glob[0] == '-' && glob[1] && glob[1] != ']') {
            glob++;
            high = take_literal(&glob);
        }
        scan.matched |= low <= character && character <= high;
        scan.backwards |= low > high;
    }
    scan.matched ^= negated;
    scan.closed = *glob == ']';
    scan.end = glob + scan.closed;
    return scan;
}

static int check_class(const char *glob, struct error *error)
{
    struct class_scan scan = scan_class(glob, 0);

    if (!scan.closed)
        return error_set(error, EINVAL,
                         "\"[\" is never closed; add \"]\", or write \\[ for a bracket");
    if (scan.backwards)
        return error_set(error, EINVAL,
                         "a range runs backwards; put its lower end first, as in [a-z]");
    if (scan.end[-2] == ':' && memmem(glob + 1, (size_t)(scan.end - glob - 1), "[:", 2))
        return error_set(error, EINVAL,
                         "there are no named classes; list the characters, as in [0-9]");
    return 0;
}

int glob_check(const char *glob, struct error *error)
{
    bool wild = false;

    for (; *glob; glob = glob_skip(glob)) {
        if (*glob == '[' && check_class(glob, error) < 0)
            return -EINVAL;
        wild |= glob_starts_with_wildcard(glob);
    }
    return wild;
}

const char *glob_skip_class(const char *glob)
{
    return scan_class(glob, 0).end;
}

/* Moves past one element other than "*". */
static bool take_match(const char **glob, uint32_t character)
{
    if (**glob == '?') {
        ++*glob;
        return true;
    }
    if (**glob == '[') {
        struct class_scan scan = scan_class(*glob, character);

        *glob = scan.end;
        return scan.matched;
    }
    return take_literal(glob) == character;
}

/* Only the latest "*" is ever retried: whatever an earlier one could swallow, it can too. */
bool glob_match(const char *glob, const char *text, size_t length)
{
    const char *end = text + length;
    const char *after_star = NULL;
    const char *swallowed = NULL;

    while (text < end) {
        if (*glob == '*') {
            after_star = ++glob;
            swallowed = text;
            if (!*glob)
                return true;
        } else if (!*glob || !take_match(&glob, take_character(&text, (size_t)(end - text)))) {
            if (!after_star)
                return false;
            take_character(&swallowed, (size_t)(end - swallowed));
            text = swallowed;
            glob = after_star;
        }
    }
    return glob[strspn(glob, "*")] == '\0';
}
