/* Lengths of time, as people write them: 500ms, 90s, 1h30m, 1.5 hours. */
#include "rules/load/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/array.h"
#include "rules/load/amount.h"

#define BLANKS " \t"

enum {
    SECOND = 1000,
    MINUTE = 60 * SECOND,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MOST_DAYS = 365,
};

/* Largest first. The first name is the one to print. */
static const struct time_unit {
    int64_t milliseconds;
    const char *names[6];
} units[] = {
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
};

static const struct time_unit *take_unit(const char **text)
{
    const char *word = *text + strspn(*text, BLANKS);
    size_t length = 0;

    while (isalpha((unsigned char)word[length]))
        length++;
    *text = word + length + strspn(word + length, BLANKS);
    for (const struct time_unit *unit = units; unit < units + COUNT_OF(units); unit++)
        for (const char *const *name = unit->names; *name; name++)
            if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
                return unit;
    return NULL;
}

int duration_parse(const char *text, int64_t *milliseconds, struct error *error)
{
    const struct time_unit *largest = units;
    const char *rest = text;
    double total = 0;

    do {
        double number;
        const struct time_unit *unit = amount_take_number(&rest, &number) ? take_unit(&rest) : NULL;

        if (!unit || unit < largest)
            return error_set(error, EINVAL,
                             "'%.60s' is not a length of time; give a number and its unit, as in "
                             "500ms, 90s, 10m or 1h30m",
                             text);
        total += number * (double)unit->milliseconds;
        largest = unit + 1;
    } while (*rest);
    if (total < 1 || total > (double)MOST_DAYS * (double)DAY)
        return error_set(error, ERANGE, "'%.60s' is out of range; give from 1ms to %dd", text,
                         MOST_DAYS);
    *milliseconds = (int64_t)(2 * total + 1) / 2;
    return 0;
}

void duration_format(struct buffer *out, int64_t milliseconds)
{
    for (const struct time_unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (milliseconds >= unit->milliseconds)
            buffer_format(out, "%" PRId64 "%s", milliseconds / unit->milliseconds, unit->names[0]);
        milliseconds %= unit->milliseconds;
    }
}
