/*
 * The lines of a rules file, fed to inih by a reader that lets none go astray.
 *
 * Left to itself inih cuts long lines, takes an indented key for a value, ignores what follows a
 * header, and knows neither quotes nor line numbers. So it is shown only the outline of each
 * line ("[deny]", "read=", an indent), and the value goes round it, whole.
 */
#include "rules/load/syntax.h"

#include <ctype.h>
#include <ini.h>

#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LONGEST_NAME = 48, /* inih keeps 49 bytes of a section or key */
    OUTLINE_SIZE = LONGEST_NAME + sizeof "[]",
};

struct reader {
    char *next; /* the unread text, which is cut into lines in place */
    unsigned line;
    const char *value;      /* of the line that inih is looking at */
    bool after_header;      /* inih has seen a header that the visitor has not */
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

static char *take_line(struct reader *reader)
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

static int close_key(struct reader *reader)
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

static int outline_header(struct reader *reader, char *text, char *outline)
{
    char *end = strchr(text, ']');

    if (!end)
        return error_set(reader->error, EINVAL, "'%.60s' lacks its closing ']'", text);

    const char *rest = syntax_trim(end + 1);
    if (*rest && *rest != ';' && *rest != '#')
        return error_set(reader->error, EINVAL,
                         "'%.60s' follows a section header; put it on a line of its own", rest);
    *end = '\0';

    const char *name = syntax_trim(text + 1);
    if (!*name || name[word_length(name)] || strlen(name) > LONGEST_NAME)
        return error_set(reader->error, EINVAL, "[%.60s] is not the name of a section", name);
    snprintf(outline, OUTLINE_SIZE, "[%s]", name);
    reader->after_header = true;
    reader->has_key = false;
    return close_key(reader);
}

static int outline_key(struct reader *reader, const char *text, const char *value, char *outline)
{
    size_t length = word_length(text);
    int result = close_key(reader);

    if (result < 0)
        return result;
    if (length > LONGEST_NAME)
        return error_set(reader->error, EINVAL, "'%.60s' is not a key", text);
    memcpy(mempcpy(outline, text, length), "=", sizeof "=");
    reader->value = value + strspn(value, BLANKS);
    reader->has_key = true;
    reader->bare_key_line = *reader->value ? 0 : reader->line;
    return 0;
}

/* Leaves `outline` empty for a line that says nothing. */
static int outline_line(struct reader *reader, char *line, char *outline)
{
    bool continues = is_blank(*line) && reader->has_key;

    cut_comment(line);

    char *text = syntax_trim(line);
    const char *after_word = text + word_length(text);
    const char *sign = after_word + strspn(after_word, BLANKS);

    if (!*text)
        return 0;
    if (continues ? resembles_header(text) : *text == '[')
        return outline_header(reader, text, outline);
    if (after_word > text && *sign == '=')
        return outline_key(reader, text, sign + 1, outline);
    /* "read: x" is a key in other dialects, and localhost:80 is a value in this one. */
    if (after_word > text && *sign == ':' && (!continues || !sign[1] || is_blank(sign[1])))
        return outline_key(reader, text, sign + 1, outline);
    if (!continues)
        return error_set(reader->error, EINVAL, "expected KEY = VALUE or [SECTION], not '%.60s'%s",
                         text, reader->has_key ? "; indent it to add it to the key above" : "");
    memcpy(outline, " +", sizeof " +");
    reader->value = text;
    reader->bare_key_line = 0;
    return 0;
}

static char *read_outline(char *outline, int size, void *context)
{
    struct reader *reader = context;

    if (size < OUTLINE_SIZE)
        reader->result = error_set(reader->error, ENOBUFS, "inih's line buffer is too small");
    if (reader->result < 0)
        return NULL;
    /* inih reports a section only along with a key, so a nameless one follows each header. */
    if (reader->after_header) {
        reader->after_header = false;
        return memcpy(outline, "=", sizeof "=");
    }
    for (*outline = '\0'; !*outline && *reader->next && reader->result == 0;)
        reader->result = outline_line(reader, take_line(reader), outline);
    return *outline && reader->result == 0 ? outline : NULL;
}

static int receive(void *context, const char *section, const char *key, const char *outline)
{
    struct reader *reader = context;
    struct ini_entry entry = {.section = section, .line = reader->line};

    (void)outline;
    if (*key) {
        entry.key = key;
        entry.value = reader->value;
    }
    if (!entry.key || *entry.value)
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
    struct reader reader = {.next = copy, .visit = visit, .context = context, .error = error};

    if (ini_parse_stream(read_outline, &reader, receive, &reader) != 0 && reader.result == 0)
        reader.result = error_set(error, EINVAL, "inih could not parse the file");
    if (reader.result == 0)
        reader.result = close_key(&reader);
    *line = reader.line;
    return reader.result;
}
