/* What a value looks like. */
#include "audit/credential/looks.h"

#include "audit/credential/bytes.h"

enum {
    SHORTEST_GENERATED = 10,
    SHORTEST_BASE64 = 20,
    LONGEST_OPTION = 40,
    LONGEST_SUFFIX = 8, /* ".internal" */
};

static const char programs[] = "sh bash dash zsh env eval exec sudo rm mv cp dd ln cat tee chmod "
                               "chown kill curl wget nc ssh scp rsync git npm npx pip python "
                               "python3 node perl ruby docker kubectl aws terraform echo touch";

static bool has_suffix(struct span value)
{
    const char *dot = span_find_last(value, '.');
    struct span suffix = dot ? between(dot + 1, span_end(value)) : (struct span){0};

    return suffix.length && suffix.length <= LONGEST_SUFFIX && is_made_of(suffix, is_small, "");
}

bool looks_dotted(struct span value)
{
    if (!is_made_of(value, is_name_byte, "/"))
        return false;
    return has_suffix(value) || (span_find(value, '.') && is_made_of(value, is_digit, "."));
}

bool looks_generated(struct span value)
{
    size_t digit_edges = 0, humps = 0;

    if (value.length < SHORTEST_GENERATED || looks_dotted(value))
        return false;
    for (const char *at = value.start + 1; at < span_end(value); at++) {
        if (is_one_of(*at, BLANKS))
            return false;
        digit_edges +=
            is_alphanumeric(at[-1]) && is_alphanumeric(*at) && is_digit(at[-1]) != is_digit(*at);
        humps += is_small(at[-1]) && is_capital(*at);
    }
    return digit_edges >= 3 || (digit_edges && digit_edges + humps >= 3) ||
           humps * 5 >= value.length;
}

bool looks_like_word(struct span value)
{
    return value.length && is_letter(*value.start) &&
           (is_made_of(between(value.start + 1, span_end(value)), is_small, "") ||
            is_made_of(value, is_capital, ""));
}

bool looks_like_option(struct span value)
{
    return span_starts(value, "--") ||
           (span_starts(value, "-") && (value.length <= 2 || (value.length <= LONGEST_OPTION &&
                                                              is_made_of(value, is_small, "-"))));
}

/* One key in 64 starts with a slash. */
static bool is_base64(struct span value)
{
    size_t capitals = 0;

    for (size_t i = 0; i < value.length; i++)
        capitals += is_capital(value.start[i]);
    return value.length >= SHORTEST_BASE64 && capitals * 5 >= value.length &&
           is_made_of(value, is_alphanumeric, "+/=");
}

bool looks_like_path(struct span value)
{
    if (span_starts(value, "./") || span_starts(value, "../") || span_starts(value, "~/"))
        return true;
    if (!span_starts(value, "/") || is_base64(value))
        return false;
    return span_find_last(value, '/') > value.start || is_made_of(value, is_name_byte, "/*");
}

bool looks_like_command(struct span value)
{
    size_t count = 0;
    bool telling = false;

    for (const char *at = value.start, *end = span_end(value); at < end; at++) {
        const char *start = at;

        while (at < end && !is_one_of(*at, BLANKS))
            at++;

        struct span word = between(start, at);
        if (!word.length)
            continue;
        telling |= (word.length > 1 && looks_like_option(word)) || looks_like_path(word) ||
                   memmem(start, word.length, "://", 3) || is_listed(word, "| || && > >>") ||
                   (count == 0 && is_listed(between(start + (*start == '!'), at), programs));
        for (const char *next = start; next < at; next++)
            if (is_one_of(*next, ";|&") &&
                (next + 1 == at || is_listed(between(next + 1, at), programs)))
                telling |= next + 1 < at || *next == ';';
        count++;
    }
    return telling && count > 1;
}

/* "$2y$10$..." and "$ecr3T" are values. */
static bool is_expansion(struct span value)
{
    const char *name = value.start + 1, *at = name;

    while (at < span_end(value) && (is_alphanumeric(*at) || *at == '_'))
        at++;
    if (at == name)
        return at == span_end(value) || is_one_of(*at, "({@*");
    if (is_digit(*name))
        return at == name + 1;
    return is_made_of(between(name, at), is_capital, "_0123456789") ||
           is_made_of(between(name, at), is_letter, "_");
}

bool looks_like_reference(struct span value)
{
    const char *openings =
        ".* {{ #{ %( <% env: file: fd: file= id= @/ @. @- @~ process.env. os.environ";
    char last = span_end(value)[-1];

    if (*value.start == '$')
        return is_expansion(value);
    if (span_starts(value, "\\$"))
        return is_expansion(between(value.start + 1, span_end(value)));
    if (((*value.start == '<' && last == '>') || (*value.start == '{' && last == '}')) &&
        is_made_of(between(value.start + 1, span_end(value) - 1), is_letter, "_-. "))
        return true;
    for (struct span opening; (opening = list_next(&openings)).length;)
        if (value.length >= opening.length && !memcmp(value.start, opening.start, opening.length))
            return true;
    return is_listed(value, "true false null none nil undefined yes no on off 0 1 - ? %s %s\\n "
                            "stdin ... .+ * ** *** \\ [masked]");
}
