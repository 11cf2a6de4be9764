/*
 * One value of a rules file. Whatever could be read in two ways is refused, because a deny that
 * is misread matches nothing, and nobody finds out.
 */
#include "rules/load/value.h"

#include <ctype.h>
#include <unistd.h>

#include "base/hex.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

enum {
    DROPPED = 1
};

struct text_bounds {
    const char *start;
    const char *end;
};

static bool is_odd_space(uint32_t character)
{
    return character == 0xa0 || (character >= 0x2000 && character <= 0x200a) ||
           character == 0x202f || character == 0x3000;
}

static bool is_opening_curly_quote(uint32_t character, const char *text, const char *at)
{
    return (at == text || at[-1] == '!') && character >= 0x2018 && character <= 0x201f;
}

/* Whether the character of `size` bytes at `at` would make `text` mean other than it shows. */
static bool misleads(uint32_t character, const char *text, const char *at, size_t size, bool words)
{
    bool at_edge = at == text || at[-1] == '!' || !at[size];

    /* Emoji and several scripts are spelled with joiners. */
    if (character == 0x200c || character == 0x200d)
        return at_edge || isascii(at[-1]) || isascii(at[size]);
    /* Names do hold wide and narrow spaces; a no-break space comes from a web page. */
    if (is_odd_space(character))
        return at_edge || words || character == 0xa0;
    return !text_is_visible(character);
}

int value_check_characters(const char *text, bool words, struct error *error)
{
    const char *end = text + strlen(text);
    size_t size = 0;

    for (const char *at = text; at < end; at += size) {
        uint32_t character;

        size = 1;
        if ((*at >= ' ' && *at <= '~') || *at == '\t')
            continue;
        size = text_decode(at, (size_t)(end - at), &character);
        if (!size)
            return error_set(error, EILSEQ,
                             "'%.80s' is not UTF-8; save the file as UTF-8, or write the byte "
                             "as \\x%02x",
                             text, (unsigned char)*at);

        if (misleads(character, text, at, size, words))
            return error_set(error, EILSEQ,
                             "'%.80s' holds the invisible character U+%04X; remove it, or write "
                             "its bytes as \\xHH",
                             text, character);
        if (is_opening_curly_quote(character, text, at))
            return error_set(error, EINVAL, "%.80s has curly quotes; use straight ones (\")", text);
    }
    return 0;
}

void value_escape(struct buffer *out, const char *literal)
{
    for (const char *start = literal, *end = literal + strlen(literal); literal < end;) {
        uint32_t character;
        size_t size = text_decode(literal, (size_t)(end - literal), &character);

        if (!size || !text_is_visible(character) || is_odd_space(character) ||
            is_opening_curly_quote(character, start, literal)) {
            buffer_format(out, "\\x%02x", (unsigned char)*literal++);
            continue;
        }
        if (strchr("\\*?[]{},~!$\"' ;#=", *literal))
            buffer_add_byte(out, '\\');
        buffer_add(out, literal, size);
        literal += size;
    }
}

int value_unescape(struct buffer *out, const char *pattern, struct error *error)
{
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '\\' || at[1] != 'x') {
            at += at[0] == '\\' && at[1];
            buffer_add_byte(out, *at);
            continue;
        }

        int byte = hex_number(at + 2, 2);
        if (byte <= 0)
            return error_set(error, EINVAL, "\\x needs two hex digits, other than 00");
        buffer_add_byte(out, (char)byte);
        at += 3;
    }
    return 0;
}

static bool take_exception_sign(struct text_bounds *text)
{
    if (text->start == text->end || *text->start != '!')
        return false;
    text->start += 1 + strspn(text->start + 1, " \t");
    return true;
}

/* Drops a pair of quotes if it encloses the whole value. */
static bool take_quotes(struct text_bounds *text)
{
    char quote = *text->start;
    const char *at = text->start + 1;

    if (quote != '"' && quote != '\'')
        return false;
    while (at < text->end && *at != quote)
        at += *at == '\\' ? 2 : 1;
    if (at != text->end - 1)
        return false;
    text->start++;
    text->end--;
    return true;
}

/* In a command, "gcc -Wl,-s" and "echo 'a, b'" are no lists, while "curl,wget" is one. */
static bool is_list(const char *text, bool words)
{
    unsigned braces = 0;
    bool past_first_word = false;
    char quote = 0;

    if (!strchr(text, ','))
        return false;
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if (words && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '{')
            braces++;
        else if (*at == '}' && braces)
            braces--;
        else if (words && isblank((unsigned char)*at))
            past_first_word = true;
        else if (*at == ',' && (!at[1] || at[1] == ' ' || (!braces && !past_first_word)))
            return true;
    }
    return false;
}

static int check_unquoted(const char *text, bool words, struct error *error)
{
    if (is_list(text, words))
        return error_set(error, EINVAL,
                         "'%.80s' looks like a comma-separated list; give each value its own line "
                         "or flag, or write \\, for a comma in a name",
                         text);
    if (*text == '=')
        return error_set(error, EINVAL, "one '=' too many; write \\= if the name starts with one");
    for (const char *at = text; !words && (at = strpbrk(at, "\\\"'")); at++) {
        if (*at == '"' || (*at == '\'' && at == text))
            return error_set(error, EINVAL,
                             "a stray quote in %.80s; put quotes round the whole value, or write "
                             "\\%c for one in a name",
                             text, *at);
        at += *at == '\\' && at[1];
    }
    return 0;
}

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

/* $HOME is meant as a variable, while routes/$id.tsx and Outer$Inner.class are file names. */
static bool resembles_variable(const char *name, bool starts_value)
{
    size_t length = name_length(name);

    return length > 1 &&
           (starts_value || strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == length);
}

static int add_folder(struct buffer *out, const char *value, const char *home)
{
    /* Escapes can make it four times as long. No path is near that, though a PATH may be. */
    if (!value || *value != '/' || strlen(value) > VALUE_LIMIT / 4)
        return DROPPED;

    AUTO_FREE char *folder = must_copy(value);
    path_normalize(folder);
    if (text_equal(folder, "/") || (home && text_equal(folder, home)))
        return DROPPED;
    value_escape(out, folder);
    return 0;
}

static void add_number(struct buffer *out, unsigned number, unsigned base)
{
    char digits[16] = "", *first = digits + sizeof digits - 1;

    do
        *--first = "0123456789abcdefghijklmnopqrstuvwxyz"[number % base];
    while (number /= base);
    buffer_add_text(out, first);
}

/* As Bazel finds it. */
static bool add_user_name(struct buffer *out, struct text_bounds *text,
                          const struct value_options *options)
{
    const char *rest = text_after(text->start, "${:user}");
    const char *given = rest && !options->user ? getenv("USER") : NULL;

    if (!rest)
        return false;

    AUTO_FREE char *name = given && *given && !strchr(given, '/')
                               ? must_copy(given)
                               : home_user_name(options->user ? *options->user : getuid());
    value_escape(out, name);
    text->start = rest;
    return true;
}

/* Tools name their temp folders after the user's number, and Jest spells that in base 36. */
static bool add_user(struct buffer *out, struct text_bounds *text,
                     const struct value_options *options)
{
    const char *decimal = text_after(text->start, "${:uid}");
    const char *rest = decimal ?: text_after(text->start, "${:uid36}");

    if (rest) {
        add_number(out, options->user ? *options->user : getuid(), decimal ? 10 : 36);
        text->start = rest;
    }
    return rest;
}

static bool add_project(struct buffer *out, struct text_bounds *text,
                        const struct value_options *options)
{
    const char *rest = options->project ? text_after(text->start, "${:project}") : NULL;

    if (rest) {
        value_escape(out, *rest == '/' && !options->project[1] ? "" : options->project);
        text->start = rest;
    }
    return rest;
}

/* `text` starts with "${", and is moved past the closing brace. */
static int add_variable(struct buffer *out, struct text_bounds *text,
                        const struct value_options *options, struct error *error)
{
    const char *start = text->start + strlen("${");
    size_t length = name_length(start);

    if (!length || start[length] != '}')
        return error_set(error, EINVAL, "'%.40s' is not ${NAME}; write \\$ for a dollar sign",
                         text->start);
    text->start = start + length + 1;

    AUTO_FREE char *name = must_copy_bytes(start, length);
    const char *value = getenv(name);

    if (options->optional)
        return add_folder(out, value, options->home);
    /* Were it taken as empty, ${BUILD}/ would name the root. */
    if (!value || !*value)
        return error_set(error, EINVAL, "the environment variable %.80s is %s", name,
                         value ? "empty" : "not set");
    if (options->host && !out->length && !value[strspn(value, "[]:./0123456789abcdefABCDEF")])
        buffer_add_text(out, value);
    else
        value_escape(out, value);
    return 0;
}

/* The length of what starts `text` and can be copied as it is. */
static size_t plain_length(struct text_bounds text, bool single_quotes_hold)
{
    size_t left = (size_t)(text.end - text.start);
    size_t length = *text.start == '\\' ? 2 : 1 + strcspn(text.start + 1, "\\$\"'");

    /* As in a shell, a command's single quotes leave variables and backslashes alone. */
    if (single_quotes_hold && *text.start == '\'')
        length = 2 + strcspn(text.start + 1, "'");
    return length < left ? length : left;
}

static int expand(struct buffer *out, struct text_bounds text, const struct value_options *options,
                  struct error *error)
{
    bool double_quoted = false;
    int result = 0;

    while (result == 0 && text.start < text.end && !out->overflowed) {
        const char *at = text.start;

        if (*at == '\\' && at + 1 == text.end)
            return error_set(error, EINVAL,
                             "a backslash ends the value, but lines cannot be joined; indent the "
                             "next line to add a value, or write \\\\ for a backslash");
        if (*at == '$' && at[1] == '{') {
            bool is_built_in = add_user(out, &text, options) ||
                               add_user_name(out, &text, options) ||
                               add_project(out, &text, options);

            result = is_built_in ? 0 : add_variable(out, &text, options, error);
            continue;
        }
        if (*at == '$' && resembles_variable(at + 1, !out->length))
            return error_set(error, EINVAL,
                             "write ${%.*s} for the variable, or \\$ for a dollar sign",
                             (int)name_length(at + 1), at + 1);
        double_quoted ^= *at == '"';
        text.start += plain_length(text, options->words && !double_quoted);
        buffer_add(out, at, (size_t)(text.start - at));
    }
    if (out->overflowed)
        return error_set(error, E2BIG, "the value is longer than %d KiB", VALUE_LIMIT >> 10);
    return result;
}

int value_parse(const char *text, const struct value_options *options, struct value *out,
                struct error *error)
{
    AUTO_BUFFER struct buffer pattern = {.limit = VALUE_LIMIT};
    struct text_bounds rest = {text, text + strlen(text)};
    bool exception = take_exception_sign(&rest);
    int result = 0;

    if (!take_quotes(&rest))
        result = check_unquoted(rest.start, options->words, error);
    else if (!exception)
        exception = take_exception_sign(&rest);
    if (result == 0)
        result = expand(&pattern, rest, options, error);
    if (result == 0 && !pattern.length)
        result = error_set(error, EINVAL, "the value is empty");
    if (result < 0)
        return result;
    out->exception = exception;
    out->pattern = result == DROPPED ? NULL : must_copy_bytes(pattern.data, pattern.length);
    return 0;
}
