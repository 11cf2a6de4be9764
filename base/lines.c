/*
 * Myers's shortest edit script, with a bound. When the search has gone MOST_EDITS deep it keeps the
 * path that got furthest and starts again from there: the diff stays right, if no longer shortest.
 */
#include "base/lines.h"

#include <limits.h>
#include <sys/param.h>

#include "base/array.h"

enum {
    CONTEXT = 3,
    MOST_EDITS = 512,
    MOST_READINGS = 32,
};

struct line {
    const char *start;
    size_t length; /* with its newline */
    bool edited;
};

struct text {
    struct line *lines;
    long count;
};

/* A number of lines into the old text and the new. */
struct point {
    long x, y;
};

static struct text split(const struct buffer *bytes)
{
    const char *next = buffer_text(bytes), *end = next + bytes->length;
    struct text text = {must_allocate(1, sizeof *text.lines), 0};

    while (next < end) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));
        size_t length = (size_t)((newline ? newline + 1 : end) - next);

        text.lines = array_grow(text.lines, (size_t)text.count, sizeof *text.lines);
        text.lines[text.count++] = (struct line){next, length, false};
        next += length;
    }
    return text;
}

static bool same_line(const struct line *a, const struct line *b)
{
    return a->length == b->length && memcmp(a->start, b->start, a->length) == 0;
}

/* The furthest x on diagonal k = x - y after `edits` edits, or -1 if that is out of bounds. */
static long *furthest(long *table, long edits, long k)
{
    return &table[edits * (edits + 1) / 2 + (k + edits) / 2];
}

/* The diagonal from which the best path comes to k: k + 1 by an insertion, k - 1 by a deletion. */
static long origin(long *table, long edits, long k, struct point size, long *x)
{
    long inserting = k < edits ? *furthest(table, edits - 1, k + 1) : -1;
    long deleting = k > -edits ? *furthest(table, edits - 1, k - 1) : -1;

    inserting = inserting - k > size.y ? -1 : inserting;
    deleting = deleting < 0 || deleting >= size.x ? -1 : deleting + 1;
    *x = MAX(inserting, deleting);
    return deleting > inserting ? k - 1 : k + 1;
}

static void mark_path(long *table, long edits, long k, struct line *old, struct line *new,
                      struct point size)
{
    for (; edits > 0; edits--) {
        long x, from = origin(table, edits, k, size, &x);

        if (from < k)
            old[x - 1].edited = true;
        else
            new[x - k - 1].edited = true;
        k = from;
    }
}

/* Marks the edits on the way to the end, or as far as the bound allows. Returns how far. */
static struct point advance(long *table, struct line *old, struct line *new, struct point size)
{
    struct point best = {0, 0};
    long edits = 0;

    for (;; edits++) {
        best = (struct point){-1, -1};
        for (long k = -edits; k <= edits; k += 2) {
            long x = 0;

            if (edits)
                origin(table, edits, k, size, &x);
            while (x >= 0 && x < size.x && x - k < size.y && same_line(&old[x], &new[x - k]))
                x++;
            *furthest(table, edits, k) = x;
            /* Among equals, the one nearest the middle keeps both texts in step. */
            if (x >= 0 && 2 * x - k + (k <= 0) > best.x + best.y)
                best = (struct point){x, x - k};
        }
        if (edits == MOST_EDITS || (best.x == size.x && best.y == size.y))
            break;
    }
    mark_path(table, edits, best.x - best.y, old, new, size);
    return best;
}

static void mark_edits(struct text *old, struct text *new)
{
    AUTO_FREE long *table =
        must_resize(NULL, (MOST_EDITS + 1) * (MOST_EDITS + 2) / 2, sizeof *table);
    struct point at = {0, 0};

    while (at.x < old->count && at.y < new->count) {
        struct point gone = advance(table, old->lines + at.x, new->lines + at.y,
                                    (struct point){old->count - at.x, new->count - at.y});
        at = (struct point){at.x + gone.x, at.y + gone.y};
    }
    while (at.x < old->count)
        old->lines[at.x++].edited = true;
    while (at.y < new->count)
        new->lines[at.y++].edited = true;
}

static bool is_edited(const struct text *text, long index)
{
    return index < text->count && text->lines[index].edited;
}

/* Steps over one line, and returns the sign that it has in a hunk; 0 at the end. */
static char step(const struct text *old, const struct text *new, struct point *at)
{
    if (is_edited(old, at->x))
        return at->x++, '-';
    if (is_edited(new, at->y))
        return at->y++, '+';
    if (at->x == old->count)
        return 0;
    *at = (struct point){at->x + 1, at->y + 1};
    return ' ';
}

static void add_hunk(struct buffer *out, const struct text *old, const struct text *new,
                     struct point at, struct point end)
{
    buffer_format(out, "@@ -%ld,%ld +%ld,%ld @@\n", at.x + (end.x > at.x), end.x - at.x,
                  at.y + (end.y > at.y), end.y - at.y);
    while (at.x < end.x || at.y < end.y) {
        char sign = step(old, new, &at);
        const struct line *line = sign == '+' ? &new->lines[at.y - 1] : &old->lines[at.x - 1];

        buffer_add_byte(out, sign);
        buffer_add(out, line->start, line->length);
        if (line->start[line->length - 1] != '\n')
            buffer_add_text(out, "\n\\ No newline at end of file\n");
    }
}

static void add_hunks(struct buffer *out, const struct text *old, const struct text *new)
{
    struct point at = {0, 0}, start = {0, 0}, end = {0, 0};
    bool open = false;

    for (long shared = 0;;) {
        struct point before = at;
        char sign = step(old, new, &at);

        if (sign == '-' || sign == '+') {
            if (!open)
                start = (struct point){before.x - MIN(shared, CONTEXT),
                                       before.y - MIN(shared, CONTEXT)};
            open = true;
            shared = 0;
        }
        shared += sign == ' ';
        if (shared <= CONTEXT)
            end = at;
        if (open && (!sign || shared > 2 * CONTEXT)) {
            add_hunk(out, old, new, start, end);
            open = false;
        }
        if (!sign)
            return;
    }
}

void lines_diff(struct buffer *out, const struct buffer *old, const struct buffer *new)
{
    struct text before = split(old), after = split(new);

    mark_edits(&before, &after);
    add_hunks(out, &before, &after);
    free(before.lines);
    free(after.lines);
}

/* Steps over the lines that are edited, or those that are not. */
static struct line take_run(const struct text *text, long *at, bool edited, long most)
{
    struct line run = {*at < text->count ? text->lines[*at].start : "", 0, edited};

    for (; most-- > 0 && *at < text->count && text->lines[*at].edited == edited; ++*at)
        run.length += text->lines[*at].length;
    return run;
}

/* A set of offsets into a text. If it is full, a mixture may go unseen. */
struct offsets {
    size_t items[MOST_READINGS];
    size_t count;
};

static void read_on(const struct buffer *text, const struct offsets *from, struct line run,
                    struct offsets *to)
{
    for (const size_t *at = from->items; at < from->items + from->count; at++) {
        size_t known = 0;

        while (known < to->count && to->items[known] != *at + run.length)
            known++;
        if (known == to->count && known < MOST_READINGS && run.length <= text->length - *at &&
            memcmp(buffer_text(text) + *at, run.start, run.length) == 0)
            to->items[to->count++] = *at + run.length;
    }
}

bool lines_are_mixed(const struct buffer *mixed, const struct buffer *old, const struct buffer *new)
{
    struct text before = split(old), after = split(new);
    struct offsets reached = {{0}, 1};

    mark_edits(&before, &after);
    for (struct point at = {0, 0}; reached.count && (at.x < before.count || at.y < after.count);) {
        bool differs = is_edited(&before, at.x) || is_edited(&after, at.y);
        long most = differs ? LONG_MAX : 1;
        struct offsets next = {.count = 0};

        read_on(mixed, &reached, take_run(&before, &at.x, differs, most), &next);
        read_on(mixed, &reached, take_run(&after, &at.y, differs, most), &next);
        reached = next;
    }
    free(before.lines);
    free(after.lines);
    while (reached.count && reached.items[reached.count - 1] != mixed->length)
        reached.count--;
    return reached.count > 0;
}
