/*
 * Values that were credentials earlier in the run. The run can have any text remembered by calling
 * it a token, so a repeat stays wherever it names a program, an option, a file or a host.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "audit/credential/search.h"
#include "audit/credential/seen.h"

#define WORD_ENDS BLANKS QUOTES OPERATORS "=,`"

struct repeats {
    struct search *search;
    const struct argument *argument;
    const char *folder;
    const char *done; /* the end of the last that was hidden */
    struct span word; /* round the last that was found */
    struct span kept; /* the part of it that names something */
};

static bool is_in(const char *folder, struct span name)
{
    char path[PATH_MAX];
    struct stat status;

    return folder && name.length < PATH_MAX &&
           snprintf(path, sizeof path, "%s/%.*s", folder, (int)name.length, name.start) <
               PATH_MAX &&
           fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

static struct span host_in(struct span word)
{
    const char *end = span_end(word), *scheme = memmem(word.start, word.length, "://", 3);
    const char *start = scheme ? scheme + 3 : word.start;
    const char *slash = span_find(between(start, end), '/') ?: end;
    const char *mark = span_find_last(between(start, slash), '@');
    struct span host = between(mark ? mark + 1 : start, slash);

    host = between(host.start, span_find(host, ':') ?: slash);
    return scheme || looks_dotted(host) ? host : between(start, start);
}

/* Only the first name of a path is looked up, so that no link of the run's is followed. */
static struct span named_by(const struct repeats *repeats, struct span word)
{
    struct span first = between(word.start, span_find(word, '/') ?: span_end(word));
    bool is_path = looks_like_path(word) ||
                   (first.length && (is_in(repeats->folder, first) ||
                                     (first.length < word.length && *word.start == '$')));

    if (is_path || span_starts(word, "--") ||
        (first.length && first.length == word.length && is_in("/usr/bin", word)))
        return word;
    return host_in(word);
}

static void enter_word(struct repeats *repeats, const char *at)
{
    const char *start = at, *end = at;

    while (start > repeats->argument->start && !is_one_of(start[-1], WORD_ENDS) &&
           !is_one_of(*at, WORD_ENDS))
        start--;
    while (*end && !is_one_of(*end, WORD_ENDS))
        end++;
    repeats->word = between(start, end);
    repeats->kept = named_by(repeats, repeats->word);
}

/* A value of several words could be the middle of a script, unless it is all of a string. */
static bool is_whole(const struct repeats *repeats, struct span value)
{
    char before = byte_before(repeats->argument, value.start), after = *span_end(value);

    if ((!before || is_one_of(before, QUOTES "=:\n")) &&
        (!after || is_one_of(after, QUOTES "\n\\")))
        return true;
    return search_spend(repeats->search, value) && !span_find(value, ' ');
}

/* Unless it looks generated, a value could be a piece of any name. */
static bool stands_alone(const struct repeats *repeats, struct span value)
{
    const char *end = span_end(value), *word = repeats->word.start;
    char before = byte_before(repeats->argument, value.start);
    bool follows_option = *word == '-' && value.start == word + 2;

    if ((follows_option || !(is_alphanumeric(before) || before == '.')) &&
        !is_alphanumeric(end[*end == '.']))
        return true;
    return search_spend(repeats->search, value) && looks_generated(value);
}

static void hide_repeat(struct span value, void *context)
{
    struct repeats *repeats = context;
    struct search *search = repeats->search;
    const char *end = span_end(value);

    if (value.start >= span_end(repeats->word))
        enter_word(repeats, value.start);

    struct span kept = repeats->kept;
    if (end <= repeats->done || (kept.length && value.start < span_end(kept) && end > kept.start))
        return;
    if (!stands_alone(repeats, value) ||
        (end > span_end(repeats->word) && !is_whole(repeats, value)))
        return;

    const char *start = MAX(value.start, repeats->done);
    memset(search->hidden + (start - search->list.start), true, (size_t)(end - start));
    repeats->done = end;
}

void find_repeats(struct search *search, const struct argument *argument, const char *folder)
{
    struct repeats repeats = {search, argument, folder, argument->start,
                              .word = {argument->start, 0}};

    seen_find(search->seen, between(argument->start, argument->end), hide_repeat, &repeats);
}
