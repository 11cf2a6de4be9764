/*
 * The lines of a rules file. inih parses keys, values and the lines that continue them.
 *
 * The reader that feeds it makes up for what inih would lose without a word. It knows no quotes, so
 * comments are cut first. It takes an indented key for a value, so that loses its indent. And it
 * neither reports a header nor looks at what follows one, so headers are read here.
 */
#include "rules/syntax/syntax.h"

#include <ctype.h>
#include <ini.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Ends what inih is given, so that it trims no blank that belongs to the value. */
#define END_MARK "$"

struct ini_input {
    char *next; /* the unread text, which is cut into lines in place */
    unsigned line;
    const char *section, *qualifier;
    const char *pending;    /* the line that inih has been given and has not yet understood */
    const char *tail;       /* the end of that line, which inih would have cut off */
    bool continues;         /* that line adds a value to the key above */
    bool has_key;           /* an indented value has a key to belong to */
    unsigned bare_key_line; /* a key that still waits for its first value, or 0 */
    entry_visitor *visit;
    void *context;
    int result;
    struct error *error;
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

char *syntax_trim(char *text)
{
    text += strspn(text, BLANKS);

    size_t length = strlen(text);
    size_t end = length;
    size_t backslashes = 0;

    while (end > 0 && is_blank(text[end - 1]))
        end--;
    while (backslashes < end && text[end - 1 - backslashes] == '\\')
        backslashes++;
    text[end < length ? end + backslashes % 2 : end] = '\0';
    return text;
}

static char *take_line(struct ini_input *reader)
{
    char *line = reader->next;
    char *end = line + strcspn(line, "\r\n");

    reader->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    reader->line++;
    *end = '\0';
    /* Files that were joined have a mark at each seam. */
    return text_after(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

static void cut_comment(char *line)
{
    bool quoted = false;
    const char *escaped = NULL;

    for (char *at = line; (at = strpbrk(at, "\\\";#")); at++) {
        if (*at == '\\') {
            if (at[1])
                escaped = ++at;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted && (at == line || (is_blank(at[-1]) && at - 1 != escaped))) {
            *at = '\0';
            return;
        }
    }
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '-' || text[length] == '_' ||
           text[length] == '.')
        length++;
    return length;
}

static int close_key(struct ini_input *reader)
{
    if (!reader->bare_key_line)
        return 0;
    reader->line = reader->bare_key_line;
    return error_set(reader->error, EINVAL, "this key has no value; give it one or remove it");
}

/* Among indented lines, tells "[deny]" and its slips from values like [::1]:80 and [ab]*.txt. */
static bool resembles_header(const char *text)
{
    if (*text++ != '[')
        return false;
    text += strspn(text, BLANKS);
    if (!isalpha((unsigned char)*text))
        return false;
    while (isalpha((unsigned char)*text))
        text++;
    text += *text == ']';
    return !*text || is_blank(*text) || *text == ';' || *text == '#';
}

/* "read: x" is a key in other dialects, and localhost:80 is a value in this one. */
static bool resembles_key(const char *text)
{
    size_t length = word_length(text);
    const char *sign = text + length + strspn(text + length, BLANKS);

    return length && (*sign == '=' || (*sign == ':' && (!sign[1] || is_blank(sign[1]))));
}

/* The words after a section's name may be a pattern, with brackets of its own. */
static char *find_header_end(char *text)
{
    const char *name = text + 1 + strspn(text + 1, BLANKS);
    const char *after = name + word_length(name), *next = after + strspn(after, BLANKS);

    return next > after && *next != ']' ? strrchr(text, ']') : strchr(text, ']');
}

static int take_header(struct ini_input *reader, char *text)
{
    char *end = find_header_end(text);

    if (!end)
        return error_set(reader->error, EINVAL, "'%.60s' lacks its closing ']'", text);

    const char *rest = syntax_trim(end + 1);
    if (*rest && *rest != ';' && *rest != '#')
        return error_set(reader->error, EINVAL,
                         "'%.60s' follows a section header; put it on a line of its own", rest);
    *end = '\0';

    char *name = syntax_trim(text + 1), *after = name + word_length(name);
    if (after == name || (*after && !is_blank(*after)) || after - name > SYNTAX_LONGEST_NAME)
        return error_set(reader->error, EINVAL, "[%.60s] is not the name of a section", name);
    reader->qualifier = *after ? syntax_trim(after + 1) : NULL;
    *after = '\0';
    reader->section = name;
    reader->has_key = false;

    const struct ini_entry header = {name, .line = reader->line, .qualifier = reader->qualifier};
    return close_key(reader) ?: reader->visit(reader->context, &header);
}

static int refuse_pending(struct ini_input *reader)
{
    return error_set(reader->error, EINVAL, "expected KEY = VALUE or [SECTION], not '%.60s'%s",
                     reader->pending,
                     reader->has_key ? "; indent it to add it to the key above" : "");
}

/* Leaves the line pending if it is one for inih. */
static int sort_line(struct ini_input *reader, char *line)
{
    bool indented = is_blank(*line) && reader->has_key;

    cut_comment(line);

    char *text = syntax_trim(line);
    if (indented ? resembles_header(text) : *text == '[')
        return take_header(reader, text);
    reader->pending = *text ? text : NULL;
    reader->continues = indented && !resembles_key(text);
    return 0;
}

/* inih's fgets. It asks for the next line without a word if it could make nothing of the last. */
static char *give_line(char *line, int size, void *context)
{
    struct ini_input *reader = context;

    if (reader->pending)
        reader->result = refuse_pending(reader);
    while (reader->result == 0 && !reader->pending && *reader->next)
        reader->result = sort_line(reader, take_line(reader));
    if (reader->result != 0 || !reader->pending)
        return NULL;

    /* It has room for 200 bytes, and would take these characters for a comment or for blanks. */
    size_t length = MIN(strcspn(reader->pending, ";\f\v"), (size_t)size - sizeof " $\n");
    line[0] = ' ';
    strcpy(mempcpy(line + reader->continues, reader->pending, length), END_MARK);
    reader->tail = reader->pending + length;
    return line;
}

static int open_key(struct ini_input *reader, const char *key)
{
    if (!*key || key[word_length(key)])
        return refuse_pending(reader);

    int result = close_key(reader);
    if (result == 0 && strlen(key) > SYNTAX_LONGEST_NAME)
        return error_set(reader->error, EINVAL, "'%.60s' is not a key", reader->pending);
    reader->has_key = true;
    return result;
}

static int take_value(void *context, const char *no_section, const char *key, const char *value)
{
    struct ini_input *reader = context;
    /* What inih has left of the value lies just before the tail. */
    const char *whole = reader->tail - (strlen(value) - strlen(END_MARK));
    struct ini_entry entry = {reader->section, key, whole + strspn(whole, BLANKS), reader->line,
                              reader->qualifier};

    (void)no_section;
    reader->result = reader->continues ? 0 : open_key(reader, key);
    reader->pending = NULL;
    reader->bare_key_line = *entry.value ? 0 : reader->line;
    if (reader->result == 0 && *entry.value)
        reader->result = reader->visit(reader->context, &entry);
    return reader->result == 0;
}

static int check_encoding(const char *text, size_t length, unsigned *line, struct error *error)
{
    size_t before_nul = strlen(text);

    *line = 1;
    if (text_after(text, "\xff\xfe") || text_after(text, "\xfe\xff") ||
        (before_nul < 2 && length >= 4 && !text[before_nul + 2]))
        return error_set(error, EILSEQ, "the file looks like UTF-16 or UTF-32; save it as UTF-8");
    if (before_nul == length)
        return 0;
    for (; *text; text++)
        *line += *text == '\n';
    return error_set(error, EILSEQ, "a NUL byte: this is not a text file; save it as UTF-8");
}

int syntax_parse(const char *text, size_t length, entry_visitor *visit, void *context,
                 unsigned *line, struct error *error)
{
    int result = check_encoding(text, length, line, error);
    if (result < 0)
        return result;

    AUTO_FREE char *copy = must_copy_bytes(text, length);
    struct ini_input reader = {
        .next = copy, .section = "", .visit = visit, .context = context, .error = error};

    if (ini_parse_stream(give_line, &reader, take_value, &reader) != 0 && reader.result == 0)
        reader.result = error_set(error, EINVAL, "inih could not parse the file");
    if (reader.result == 0)
        reader.result = close_key(&reader);
    *line = reader.line;
    return reader.result;
}
