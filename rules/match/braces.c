/* Brace expansion in a glob. */
#include "rules/match/braces.h"

#include <string.h>

#include "base/string_list.h"
#include "rules/match/glob.h"

enum {
    DEEPEST_NESTING = 16,
    MOST_PENDING_BYTES = 4 << 20,
};

int braces_too_many(struct error *error)
{
    return error_set(error, E2BIG,
                     "its braces give more than %d alternatives, or too much text; "
                     "use \"*\" or several rules",
                     MOST_ALTERNATIVES);
}

/* Finds the first "{" that has a comma of its own; `*out` is NULL if none has. */
static int find_group(const char *glob, const char **out, struct error *error)
{
    const char *open[DEEPEST_NESTING];
    const char *first = NULL;
    size_t depth = 0;

    for (; *glob; glob = glob_skip(glob)) {
        if (*glob == '{' && depth == DEEPEST_NESTING)
            return error_set(error, EINVAL, "braces nest more than %d deep; use several rules",
                             DEEPEST_NESTING);
        if (*glob == '{')
            open[depth++] = glob;
        else if (*glob == '}' && depth)
            depth--;
        else if (*glob == ',' && depth && (!first || open[depth - 1] < first))
            first = open[depth - 1];
    }
    if (depth)
        return error_set(error, EINVAL,
                         "\"{\" is not closed within its name or word; "
                         "add \"}\", or write \\{ for a brace");
    *out = first;
    return 0;
}

/* The "," or "}" that ends the choice at `glob`. */
static const char *end_of_choice(const char *glob)
{
    for (int depth = 0; depth || (*glob != ',' && *glob != '}'); glob = glob_skip(glob))
        depth += (*glob == '{') - (*glob == '}');
    return glob;
}

/* Adds a copy of the glob for each choice in the group, and returns how many. */
static size_t add_choices(const char *glob, const char *group, struct buffer *out)
{
    const char *close = group;
    size_t count = 0;

    while (*close != '}')
        close = end_of_choice(close + 1);

    size_t tail_size = strlen(close + 1) + 1;
    for (const char *before = group; before != close; count++) {
        const char *end = end_of_choice(before + 1);

        buffer_add(out, glob, (size_t)(group - glob));
        buffer_add(out, before + 1, (size_t)(end - before - 1));
        buffer_add(out, close + 1, tail_size);
        before = end;
    }
    return count;
}

int braces_expand(const char *glob, struct buffer *out, struct error *error)
{
    AUTO_BUFFER struct buffer pending = {.limit = MOST_PENDING_BYTES};
    AUTO_BUFFER struct buffer current = {0};
    size_t count = 1;

    string_list_add(&pending, glob);
    for (size_t at = 0, size; at < pending.length; at += size) {
        const char *group = NULL;

        size = strlen(pending.data + at) + 1;
        if (!memchr(pending.data + at, '{', size)) {
            buffer_add(out, pending.data + at, size);
            continue;
        }
        buffer_truncate(&current, 0);
        buffer_add_text(&current, pending.data + at);
        int result = find_group(buffer_text(&current), &group, error);
        if (result < 0)
            return result;
        if (group)
            count += add_choices(buffer_text(&current), group, &pending) - 1;
        else
            buffer_add(out, buffer_text(&current), current.length + 1);
        if (count > MOST_ALTERNATIVES || pending.overflowed)
            return braces_too_many(error);
    }
    return 0;
}
