/* Guesses which part of a name is random, from how common tools make theirs. */
#include "base/temp_name.h"

#include <ctype.h>

#include "base/array.h"
#include "base/text.h"

#define SEPARATORS ".-"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
    LEAST_RANDOM = 6, /* as mkstemp() makes */
    LEAST_SERIAL = 4, /* digits of a pid or a time */
};

/* Tools that put the random part straight after a word, and how long it is. */
static const struct {
    const char *word;
    size_t length;
} habits[] = {{"tmp", 8}, {"tmp", 6}, {"cc", 6}, {"sed", 6}, {"rustc", 6}};

/* Words have a capital only at the start, and digits only at the end. */
static bool looks_random(const char *part, size_t length)
{
    for (size_t i = 1; length >= LEAST_RANDOM && i < length; i++)
        if ((isupper((unsigned char)part[i]) && !isupper((unsigned char)part[i - 1])) ||
            (isalpha((unsigned char)part[i]) && isdigit((unsigned char)part[i - 1])))
            return true;
    return false;
}

static struct shape shape_at(const char *name, const char *start, bool tight)
{
    struct shape shape = {.stem = (size_t)(start - name), .glob = "[0-9]*"};
    size_t length = strcspn(start, SEPARATORS);
    size_t marks = tight && length < sizeof shape.glob - 1 ? length : LEAST_RANDOM;

    if (tight || strspn(start, DIGITS) < length) {
        memset(shape.glob, '?', marks);
        shape.glob[marks] = tight && !start[marks] ? '\0' : '*';
    }
    return shape;
}

static const char *after_habit(const char *part, size_t length, bool removed)
{
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        const char *rest = text_after(part, habits[i].word);

        if (rest && rest + habits[i].length == part + length &&
            (removed || text_equal(habits[i].word, "tmp") || looks_random(part, length)))
            return rest;
    }
    return NULL;
}

/* Where the part turns random, or NULL. */
static const char *random_start(const char *part, size_t length, bool removed)
{
    size_t letters = strspn(part, LETTERS "_"), digits = strspn(part + letters, DIGITS);

    if (letters + digits == length && digits >= (removed && !letters ? 1 : LEAST_SERIAL))
        return part + letters;
    return looks_random(part, length) ? part : NULL;
}

bool temporary_shape(const char *name, bool removed, bool tight, struct shape *out)
{
    const char *first = name + strspn(name, SEPARATORS), *suspect = NULL;

    for (const char *part = first; *(part += strspn(part, SEPARATORS));) {
        size_t length = strcspn(part, SEPARATORS);
        const char *habitual = after_habit(part, length, removed);
        const char *start = habitual ? habitual : random_start(part, length, removed);

        if (start) {
            *out = shape_at(name, start, tight || habitual);
            return true;
        }
        /* Random letters can pass for a word; but then, a word is seldom made and removed. */
        if (removed && part != first && length >= LEAST_RANDOM)
            suspect = part;
        part += length;
    }
    if (suspect)
        *out = shape_at(name, suspect, tight);
    return suspect;
}
