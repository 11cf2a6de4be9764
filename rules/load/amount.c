/* Sizes, counts and shares, as people write them: 2G, 1.5 GiB, 64, 0.5. */
#include "rules/load/amount.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    STEP_BITS = 10,
    THOUSAND = 1000,
};

static const char prefixes[] = "KMGT";

/* Not strtod(), which also takes signs, exponents, hexadecimal and "nan". */
bool amount_take_number(const char **text, double *number)
{
    const char *start = *text;
    double scale = 1;

    for (*number = 0; isdigit((unsigned char)**text); ++*text)
        *number = *number * 10 + (**text - '0');
    if (**text == '.' && isdigit((unsigned char)(*text)[1]))
        for (++*text; isdigit((unsigned char)**text); ++*text)
            *number += (**text - '0') * (scale /= 10);
    return *text > start;
}

/* Whatever is too large to hold comes out too large for any limit. */
static int64_t rounded(double number)
{
    return number < 0x1p61 ? (int64_t)(2 * number + 1) / 2 : INT64_MAX;
}

/* Bytes in the unit, or 0 if it is none. */
static int64_t unit_size(const char *unit)
{
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    const char *rest = prefix ? unit + 1 : unit;

    if (prefix && toupper((unsigned char)*rest) == 'I')
        rest++;
    if (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(unit, "bytes") != 0)
        return 0;
    return INT64_C(1) << (prefix ? STEP_BITS * (prefix - prefixes + 1) : 0);
}

int size_parse(const char *text, int64_t *bytes, struct error *error)
{
    const char *rest = text;
    double number;
    int64_t unit = amount_take_number(&rest, &number) ? unit_size(rest + strspn(rest, " \t")) : 0;

    if (!unit)
        return error_set(error, EINVAL,
                         "'%.60s' is not a size; give a number and its unit, as in 64K, 512M or 2G",
                         text);
    *bytes = rounded(number * (double)unit);
    return 0;
}

void size_format(struct buffer *out, int64_t bytes)
{
    size_t steps = 0;

    for (; steps < strlen(prefixes) && bytes % (1 << STEP_BITS) == 0; steps++)
        bytes >>= STEP_BITS;
    buffer_format(out, "%" PRId64 "%c", bytes, steps ? prefixes[steps - 1] : 'B');
}

int count_parse(const char *text, int64_t *count, struct error *error)
{
    const char *rest = text;
    double number;

    if (!amount_take_number(&rest, &number) || *rest || strchr(text, '.'))
        return error_set(error, EINVAL, "'%.60s' is not a count; give a whole number, as in 64",
                         text);
    *count = rounded(number);
    return 0;
}

void count_format(struct buffer *out, int64_t count)
{
    buffer_format(out, "%" PRId64, count);
}

int share_parse(const char *text, int64_t *thousandths, struct error *error)
{
    const char *rest = text;
    double number;

    if (!amount_take_number(&rest, &number) || *rest)
        return error_set(error, EINVAL,
                         "'%.60s' is not a share; give a number of processors, as in 0.5 or 2",
                         text);
    *thousandths = rounded(number * (double)THOUSAND);
    return 0;
}

void share_format(struct buffer *out, int64_t thousandths)
{
    buffer_format(out, "%.10g", (double)thousandths / (double)THOUSAND);
}
