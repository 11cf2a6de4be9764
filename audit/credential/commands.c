/*
 * Divides a script into commands and their words, roughly as a shell would, and follows what is
 * printed into a command that reads a secret. A quoted word may be a script in its turn.
 */
#include "audit/credential/options.h"
#include "base/array.h"

enum {
    DEEPEST = 4, /* scripts within scripts */
    MOST_FED = 4,
};

struct script {
    struct search *search;
    const char *at, *end;
    int depth;
    struct span *words; /* of the current command */
    size_t count;
    struct span fed[MOST_FED]; /* what the pipeline has been given so far */
    size_t fed_count;
    char redirection;  /* that the next word belongs to: '>', '<', 'h' for << and 's' for <<< */
    bool has_document; /* a here-document starts on the next line */
    bool reads_secret;
};

static void read_script(struct search *search, struct span text, int depth);

static bool is_at(const struct script *script, const char *text)
{
    return span_starts(between(script->at, script->end), text);
}

/* What closes the quote at `at`, or NULL. In a script that was itself quoted, \" pairs with \". */
static const char *closing_quote(struct script *script, const char *at, bool escaped)
{
    const char *end = at + 1;

    if (script->search->credit <= 0)
        return NULL;
    while (end < script->end && *end != *at)
        end += *at == '"' && !escaped && *end == '\\' ? 2 : 1;
    if (end < script->end)
        return end;
    search_spend(script->search, between(at, script->end));
    return NULL;
}

/* A word that is all one string comes without its quotes, also as an item of ["a", "b"]. */
static struct span read_word(struct script *script)
{
    const char *start = script->at, *at = start;
    struct span string = {0};

    while (at < script->end && !is_one_of(*at, BLANKS OPERATORS "`")) {
        bool escaped = script->depth > 1 && at[0] == '\\' && at + 1 < script->end && at[1] == '"';
        const char *quote = at + escaped;
        const char *close =
            is_one_of(*quote, QUOTES) ? closing_quote(script, quote, escaped) : NULL;

        if (!close) {
            at += *at == '\\' && at + 1 < script->end ? 2 : 1;
            continue;
        }

        struct span inside = between(quote + 1, close - (escaped && close[-1] == '\\'));
        if (span_find(inside, ' ') || span_find(inside, '\n'))
            read_script(script->search, inside, script->depth + 1);
        if (at == start || (at == start + 1 && is_one_of(*start, "[$")))
            string = inside;
        else
            string.start = NULL;
        at = close + 1;
        if (string.start && (at == script->end || is_one_of(*at, BLANKS OPERATORS ",]"))) {
            script->at = at + (at < script->end && is_one_of(*at, ",]"));
            return string;
        }
    }
    script->at = at;

    /* 'it'\''s' */
    bool spliced = at - start > 2 && *start == '\'' && at[-1] == '\'';
    return between(start + spliced, at - spliced);
}

static void feed(struct script *script, struct span text)
{
    script->fed[script->fed_count++ % MOST_FED] = text;
}

/* What comes after the last colon of "USER:PASSWORD", or of a line of .pgpass. */
static void hide_last_field(struct search *search, struct span text)
{
    const char *colon = span_find_last(text, ':');

    if (colon && !span_find(text, ' ') && is_name_byte(*text.start) && !span_find(text, '/'))
        search_offer(search, between(colon + 1, span_end(text)), SECRECY_CERTAIN);
}

/* echo X > ~/.vault-token */
static void note_written(struct script *script, struct span file)
{
    const char *end = span_end(file) - (memmem(file.start, file.length, ".txt", 4) ? 4 : 0);

    if (script->count != 2 || !search_spend(script->search, script->words[1]))
        return;
    if (memmem(file.start, file.length, ".pgpass", strlen(".pgpass")))
        hide_last_field(script->search, script->words[1]);
    else if (looks_generated(script->words[1]) && name_secrecy(between(file.start, end)))
        script->reads_secret = true;
}

static void add_word(struct script *script, struct span word)
{
    if (script->redirection == 's')
        feed(script, word);
    script->has_document |= script->redirection == 'h';
    if (script->redirection == '>')
        note_written(script, word);
    if (!script->redirection) {
        script->words = array_grow(script->words, script->count, sizeof *script->words);
        script->words[script->count++] = word;
    }
    script->redirection = 0;
}

static void note_printed(struct script *script)
{
    struct span program = script->words[0];
    const char *slash = span_find_last(program, '/');

    if (!is_listed(slash ? between(slash + 1, span_end(program)) : program, "echo printf yes"))
        return;
    for (size_t i = 1; i < script->count; i++)
        if (!looks_like_option(script->words[i]) && !span_starts(script->words[i], "%s"))
            feed(script, script->words[i]);
}

/* Each line by itself, as "X\nX\n" answers two prompts. */
static void hide_lines(struct search *search, struct span text)
{
    for (const char *at = text.start, *end = span_end(text); at < end;) {
        const char *stop = at;

        while (stop < end && *stop != '\n' && !span_starts(between(stop, end), "\\n"))
            stop++;
        search_offer(search, between(at, stop), SECRECY_CERTAIN);
        at = stop + (stop < end && *stop == '\\' ? 2 : 1);
    }
}

static void end_command(struct script *script, bool piped)
{
    if (script->count) {
        /* How a header's Basic credential is made. */
        if (script->fed_count == 1 && span_equal(script->words[0], "base64") &&
            search_spend(script->search, script->fed[0]))
            hide_last_field(script->search, script->fed[0]);
        note_printed(script);
        script->reads_secret |= options_hide(script->search, script->words, script->count);
    }
    script->count = 0;
    script->redirection = 0;
    if (script->reads_secret) {
        for (size_t i = 0; i < script->fed_count && i < MOST_FED; i++)
            hide_lines(script->search, script->fed[i]);
        script->fed_count = 0;
    }
    if (piped)
        return;
    if (script->reads_secret && script->has_document && is_at(script, "\n")) {
        struct span rest = between(script->at + 1, script->end);
        struct span line = between(rest.start, span_find(rest, '\n') ?: script->end);

        if (!span_find(line, ' ') && !looks_like_word(line))
            search_offer(script->search, line, SECRECY_CERTAIN);
    }
    script->fed_count = 0;
    script->reads_secret = script->has_document = false;
}

static void read_operator(struct script *script)
{
    size_t length = 1;

    if (is_at(script, "<<<")) {
        script->redirection = 's';
        length = 3;
    } else if (is_at(script, "<<")) {
        script->redirection = 'h';
        length = 2;
    } else if (is_one_of(*script->at, "<>")) {
        script->redirection = *script->at;
        length += is_at(script, ">&");
        /* The 2 of 2>file. */
        if (script->count && span_end(script->words[script->count - 1]) == script->at &&
            is_listed(script->words[script->count - 1], "1 2"))
            script->count--;
    } else {
        length += is_at(script, "||");
        end_command(script, *script->at == '|' && length == 1);
    }
    script->at += length;
}

static void read_script(struct search *search, struct span text, int depth)
{
    struct script script = {search, text.start, span_end(text), .depth = depth};

    if (depth > DEEPEST)
        return;
    while (script.at < script.end) {
        if (is_at(&script, "\\\n"))
            script.at += 2;
        else if (is_one_of(*script.at, " \t\r") || (*script.at == '\n' && !script.count))
            script.at++;
        else if (is_one_of(*script.at, OPERATORS "`\n"))
            read_operator(&script);
        else
            add_word(&script, read_word(&script));
    }
    end_command(&script, false);
    free(script.words);
}

void find_in_commands(struct search *search, const struct argument *arguments, size_t count)
{
    AUTO_FREE struct span *words = must_allocate(count + 1, sizeof *words);

    for (size_t i = 0; i < count; i++) {
        struct span word = between(arguments[i].start, arguments[i].end);

        if (arguments[i].is_script || strpbrk(word.start, BLANKS))
            read_script(search, word, 1);
        words[i] = word;
    }
    options_hide(search, words, count);
}
