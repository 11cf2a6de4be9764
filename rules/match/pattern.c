/* Parses path, command and word patterns, and lists their forms. */
#include "rules/match/pattern.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/braces.h"
#include "rules/match/glob.h"

/* A component or word: the offsets of its choices, and of the one that the next form takes. */
struct pattern_part {
    size_t first;
    size_t end;
    size_t current;
};

static int begin(struct pattern *pattern, const char *text, struct error *error)
{
    size_t length = strlen(text);
    size_t most_parts = length / 2 + 1;

    if (length > LONGEST_PATTERN)
        return error_set(error, E2BIG, "it is longer than %d bytes; name a folder above instead",
                         LONGEST_PATTERN);
    if (most_parts > pattern->capacity) {
        pattern->parts = must_resize(pattern->parts, most_parts, sizeof(*pattern->parts));
        pattern->steps = must_resize(pattern->steps, most_parts, sizeof(*pattern->steps));
        pattern->capacity = most_parts;
    }
    buffer_truncate(&pattern->glob, 0);
    buffer_truncate(&pattern->choices, 0);
    buffer_truncate(&pattern->prefix, 0);
    pattern->base_length = pattern->part_count = pattern->forms_given = 0;
    pattern->form_count = 1;
    pattern->directory_only = false;
    pattern->outright = true;
    return 0;
}

static struct pattern_step choice_at(const struct pattern *pattern, size_t offset)
{
    const char *choice = pattern->choices.data + offset;

    return (struct pattern_step){(enum step_type)choice[0], choice + 1};
}

static size_t choice_after(const struct pattern *pattern, size_t offset)
{
    return offset + strlen(choice_at(pattern, offset).text) + 2;
}

static void add_choice(struct pattern *pattern, enum step_type type, const char *glob)
{
    buffer_add_byte(&pattern->choices, (char)type);
    for (const char *escape; type == STEP_LITERAL && (escape = strchr(glob, '\\'));) {
        buffer_add(&pattern->choices, glob, (size_t)(escape - glob));
        buffer_add_byte(&pattern->choices, escape[1]);
        glob = escape + 2;
    }
    string_list_add(&pattern->choices, glob);
    pattern->outright &= type == STEP_LITERAL;
}

static void end_part(struct pattern *pattern, size_t first)
{
    pattern->parts[pattern->part_count++] =
        (struct pattern_part){first, pattern->choices.length, first};
}

static void add_single(struct pattern *pattern, enum step_type type, const char *glob)
{
    size_t first = pattern->choices.length;

    add_choice(pattern, type, glob);
    end_part(pattern, first);
}

static int add_alternatives(struct pattern *pattern, const char *glob, struct error *error)
{
    AUTO_BUFFER struct buffer all = {0};
    size_t first = pattern->choices.length;
    size_t count = 0;

    int result = braces_expand(glob, &all, error);
    if (result < 0)
        return result;
    FOR_EACH_STRING(choice, &all) {
        add_choice(pattern, glob_check(choice, error) ? STEP_GLOB : STEP_LITERAL, choice);
        count++;
    }
    pattern->form_count *= count;
    if (pattern->form_count > MOST_ALTERNATIVES || pattern->choices.overflowed)
        return braces_too_many(error);
    pattern->outright &= count == 1;
    end_part(pattern, first);
    return 0;
}

static int add_part(struct pattern *pattern, const char *glob, struct error *error)
{
    int wild = glob_check(glob, error);

    if (wild < 0)
        return wild;
    if (strchr(glob, '{'))
        return add_alternatives(pattern, glob, error);
    add_single(pattern, wild ? STEP_GLOB : STEP_LITERAL, glob);
    return 0;
}

static bool is_dots_or_empty(const char *name)
{
    return !name[0] || (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])));
}

static int add_parent_step(struct pattern *pattern, struct error *error)
{
    if (pattern->part_count == 0) {
        buffer_add_text(&pattern->prefix, "/..");
        return 0;
    }

    const struct pattern_part *last = &pattern->parts[pattern->part_count - 1];
    if (choice_at(pattern, last->first).type != STEP_LITERAL ||
        choice_after(pattern, last->first) != last->end)
        return error_set(error, EINVAL, "\"..\" cannot follow a wildcard; name the folder itself");
    pattern->part_count--;
    return 0;
}

static int check_component(const struct pattern *pattern, const char *glob, struct error *error)
{
    const struct pattern_part *part = &pattern->parts[pattern->part_count - 1];

    for (glob = strchr(glob, '*') ? glob : ""; *glob; glob = glob_skip(glob))
        if (glob[0] == '*' && glob[1] == '*')
            return error_set(error, EINVAL,
                             "\"**\" must stand alone between slashes; "
                             "write \"*\" within a name, as in **/*.pem");
    for (size_t at = part->first; at < part->end; at = choice_after(pattern, at))
        if (is_dots_or_empty(choice_at(pattern, at).text))
            return error_set(error, EINVAL,
                             "a choice in braces leaves no name, or only \".\" or \"..\"; "
                             "give it a rule of its own");
    return 0;
}

static int add_component(struct pattern *pattern, const char *glob, struct error *error)
{
    if (is_dots_or_empty(glob))
        return text_equal(glob, "..") ? add_parent_step(pattern, error) : 0;
    if (text_equal(glob, "**")) {
        add_single(pattern, STEP_RUN, "");
        return 0;
    }

    int result = add_part(pattern, glob, error);
    return result < 0 ? result : check_component(pattern, glob, error);
}

static bool starts_at_root(const char *glob)
{
    return glob[0] == '/' || text_after(glob, "**/");
}

bool pattern_is_relative(const char *text)
{
    AUTO_BUFFER struct buffer glob = {0};
    struct error ignored;

    return text[0] && text[0] != '~' && glob_from_text(text, &glob, &ignored) == 0 &&
           !starts_at_root(buffer_text(&glob));
}

int pattern_parse_path(struct pattern *pattern, const char *text, const char *workspace,
                       const char *home, struct error *error)
{
    bool from_home = text[0] == '~';

    if (!text[0])
        return error_set(error, EINVAL, "the path is empty; write \".\" for the workspace");
    if (from_home && text[1] && text[1] != '/')
        return error_set(error, EINVAL,
                         "\"~\" is only your own home; write ~/NAME, a full path, "
                         "or \\~ for a name that starts with a tilde");
    if (from_home && !home)
        return error_set(error, EINVAL, "there is no home folder; set HOME, or write a full path");

    int result = begin(pattern, text, error);
    if (result == 0)
        result = glob_from_text(text + from_home, &pattern->glob, error);
    if (result < 0)
        return result;

    const char *glob = buffer_text(&pattern->glob);
    buffer_add_text(&pattern->prefix, from_home ? home : starts_at_root(glob) ? "/" : workspace);
    pattern->directory_only = glob[0] && glob[pattern->glob.length - 1] == '/';
    for (char *rest = pattern->glob.data; rest && result == 0;)
        result = add_component(pattern, strsep(&rest, "/"), error);

    path_normalize(pattern->prefix.data);
    pattern->base_length = strlen(pattern->prefix.data);
    return result;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/* Turns the shell word at `*text` into a glob, in which what was quoted is literal. */
static int read_word(const char **text, struct buffer *glob, struct error *error)
{
    char quote = '\0';

    while (**text && (quote || !is_blank(**text))) {
        char byte = **text;

        if (byte == '\\' && quote != '\'') {
            int escaped = glob_read_escape(text, error);
            if (escaped < 0)
                return escaped;
            glob_add_literal(glob, (char)escaped);
            continue;
        }
        if (byte == quote)
            quote = '\0';
        else if (quote)
            glob_add_literal(glob, byte);
        else if (byte == '"' || byte == '\'')
            quote = byte;
        else
            buffer_add_byte(glob, byte);
        ++*text;
    }
    if (quote)
        return error_set(error, EINVAL, "a quote is never closed; add %c, or write \\%c", quote,
                         quote);
    return 0;
}

static int add_word(struct pattern *pattern, const char *glob, struct error *error)
{
    if (pattern->part_count == 0 && strchr(glob, '/'))
        return error_set(error, EINVAL,
                         "a command starts with the program's base name; "
                         "write \"%s\", or use an exec rule for a path",
                         path_base_name(glob));
    if (!text_equal(glob, "*"))
        return add_part(pattern, glob, error);
    add_single(pattern, STEP_RUN, "");
    return 0;
}

int pattern_parse_command(struct pattern *pattern, const char *text, struct error *error)
{
    int result = begin(pattern, text, error);

    while (result == 0 && *(text += strspn(text, " \t"))) {
        buffer_truncate(&pattern->glob, 0);
        result = read_word(&text, &pattern->glob, error);
        if (result == 0)
            result = add_word(pattern, buffer_text(&pattern->glob), error);
    }
    if (result == 0 && pattern->part_count == 0)
        return error_set(error, EINVAL, "the command is empty; write \"*\" for every command");
    return result;
}

int pattern_parse_word(struct pattern *pattern, const char *text, struct error *error)
{
    int result = begin(pattern, text, error);

    if (result == 0)
        result = glob_from_text(text, &pattern->glob, error);
    return result < 0 ? result : add_part(pattern, buffer_text(&pattern->glob), error);
}

/* Counts through the choices as an odometer does. */
static void turn_choices(struct pattern *pattern)
{
    for (size_t i = 0; i < pattern->part_count; i++) {
        struct pattern_part *part = &pattern->parts[i];

        part->current = choice_after(pattern, part->current);
        if (part->current != part->end)
            return;
        part->current = part->first;
    }
}

bool pattern_next_form(struct pattern *pattern, struct form *out)
{
    size_t count = 0;

    if (pattern->forms_given == pattern->form_count)
        return false;
    if (pattern->forms_given++)
        turn_choices(pattern);

    buffer_truncate(&pattern->prefix, pattern->base_length);
    for (size_t i = 0; i < pattern->part_count; i++) {
        struct pattern_step step = choice_at(pattern, pattern->parts[i].current);

        if (count || !pattern->base_length || step.type != STEP_LITERAL) {
            pattern->steps[count++] = step;
            continue;
        }
        if (pattern->prefix.length > 1)
            buffer_add_byte(&pattern->prefix, '/');
        buffer_add_text(&pattern->prefix, step.text);
    }
    *out = (struct form){buffer_text(&pattern->prefix), pattern->steps, count};
    return true;
}

void pattern_free(struct pattern *pattern)
{
    buffer_free(&pattern->glob);
    buffer_free(&pattern->choices);
    buffer_free(&pattern->prefix);
    free(pattern->parts);
    free(pattern->steps);
    *pattern = (struct pattern){0};
}
