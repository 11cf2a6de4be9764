/*
 * A fingerprint is a polynomial at a random point, modulo a prime. From those of a text's prefixes
 * that of any part follows in one step, so a search takes a bounded time for each byte. The first
 * bytes of a part pick a row of the lengths that are worth trying.
 */
#include "audit/credential/seen.h"

#include <sodium.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/mutex.h"

#define PRIME ((UINT64_C(1) << 61) - 1)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    ROWS = 1024,
    ROW_LENGTHS = 16,
    ROW_PRINTS = 16,
};

/* Rows fill from the left, and 0 is an empty place. */
struct tables {
    uint64_t powers[SEEN_LONGEST + 1];
    _Atomic uint16_t lengths[ROWS][ROW_LENGTHS];
    _Atomic uint64_t prints[ROWS][ROW_PRINTS];
};

struct seen {
    pthread_mutex_t lock; /* among those who add */
    size_t evictions;
    struct tables *_Atomic tables; /* NULL until there is a value */
};

static uint64_t reduce(uint64_t number)
{
    return number >= PRIME ? number - PRIME : number;
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;

    return reduce((uint64_t)(product & PRIME) + (uint64_t)(product >> 61));
}

static uint64_t extend(const struct tables *tables, uint64_t print, char byte)
{
    return multiply(reduce(print + (unsigned char)byte), tables->powers[1]);
}

static uint64_t print_of(const struct tables *tables, const char *bytes, size_t length)
{
    uint64_t print = 0;

    for (size_t i = 0; i < length; i++)
        print = extend(tables, print, bytes[i]);
    return print;
}

/* Prints are linear in the bytes, so unmixed, values that differ in a digit could crowd one row. */
static size_t row_of(uint64_t print)
{
    print *= GOLDEN_RATIO;
    return ((print ^ print >> 32) * GOLDEN_RATIO >> 32) % ROWS;
}

static struct tables *make_tables(void)
{
    struct tables *tables = must_allocate(1, sizeof *tables);
    uint64_t point;

    randombytes_buf(&point, sizeof point);
    tables->powers[0] = 1;
    for (size_t i = 1; i <= SEEN_LONGEST; i++)
        tables->powers[i] = multiply(tables->powers[i - 1], point % PRIME);
    return tables;
}

struct seen *seen_create(void)
{
    struct seen *seen = must_allocate(1, sizeof *seen);

    pthread_mutex_init(&seen->lock, NULL);
    return seen;
}

void seen_free(struct seen *seen)
{
    if (!seen)
        return;
    pthread_mutex_destroy(&seen->lock);
    free(seen->tables);
    free(seen);
}

void seen_add(struct seen *seen, struct span value)
{
    if (value.length < SEEN_SHORTEST || value.length > SEEN_LONGEST)
        return;

    HOLD(&seen->lock);
    if (!seen->tables)
        seen->tables = make_tables();

    struct tables *tables = seen->tables;
    uint64_t print = print_of(tables, value.start, value.length);
    _Atomic uint64_t *prints = tables->prints[row_of(print)];
    _Atomic uint16_t *lengths =
        tables->lengths[row_of(print_of(tables, value.start, SEEN_SHORTEST))];
    size_t i = 0, j = 0;

    while (i < ROW_PRINTS && prints[i] && prints[i] != print)
        i++;
    prints[i < ROW_PRINTS ? i : seen->evictions++ % ROW_PRINTS] = print;
    while (j < ROW_LENGTHS && lengths[j] && lengths[j] != value.length)
        j++;
    lengths[j < ROW_LENGTHS ? j : seen->evictions++ % ROW_LENGTHS] = (uint16_t)value.length;
}

bool seen_is_empty(const struct seen *seen)
{
    return !seen || !seen->tables;
}

/* Of the `length` bytes that follow the prefix whose fingerprint is `*prefix`. */
static uint64_t print_after(const struct tables *tables, const uint64_t *prefix, size_t length)
{
    return reduce(prefix[length] + PRIME - multiply(*prefix, tables->powers[length]));
}

static bool has_print(const struct tables *tables, uint64_t print)
{
    const _Atomic uint64_t *prints = tables->prints[row_of(print)];

    for (size_t i = 0; i < ROW_PRINTS && prints[i]; i++)
        if (prints[i] == print)
            return true;
    return false;
}

bool seen_has(const struct seen *seen, struct span value)
{
    return !seen_is_empty(seen) && value.length >= SEEN_SHORTEST &&
           has_print(seen->tables, print_of(seen->tables, value.start, value.length));
}

static size_t longest_after(const struct tables *tables, const uint64_t *prefix, size_t room)
{
    const _Atomic uint16_t *lengths =
        tables->lengths[row_of(print_after(tables, prefix, SEEN_SHORTEST))];
    size_t longest = 0;

    for (size_t i = 0, length; i < ROW_LENGTHS && (length = lengths[i]); i++)
        if (length > longest && length <= room &&
            has_print(tables, print_after(tables, prefix, length)))
            longest = length;
    return longest;
}

void seen_find(const struct seen *seen, struct span text,
               void (*found)(struct span value, void *context), void *context)
{
    if (seen_is_empty(seen) || text.length < SEEN_SHORTEST)
        return;

    const struct tables *tables = seen->tables;
    AUTO_FREE uint64_t *prefixes = must_allocate(text.length + 1, sizeof *prefixes);

    for (size_t i = 0; i < text.length; i++)
        prefixes[i + 1] = extend(tables, prefixes[i], text.start[i]);
    for (size_t i = 0; i + SEEN_SHORTEST <= text.length; i++) {
        size_t length = longest_after(tables, prefixes + i, text.length - i);

        if (length)
            found((struct span){text.start + i, length}, context);
    }
}
