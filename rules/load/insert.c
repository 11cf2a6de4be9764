/* Adds a line to the text of a rules file, and leaves every other byte as it is. */
#include "rules/load/insert.h"

#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "rules/syntax/syntax.h"

struct section_search {
    struct ini_entry wanted;
    unsigned last_line; /* of the section; 0 if there is none */
    bool found;
};

static bool is_in_section(const struct ini_entry *entry, const char *header)
{
    size_t length = strlen(entry->section);

    if (strncasecmp(header, entry->section, length) != 0)
        return false;
    header += length;
    return entry->qualifier ? *header == ' ' && text_equal(header + 1, entry->qualifier) : !*header;
}

static int note_entry(void *context, const struct ini_entry *entry)
{
    struct section_search *search = context;

    if (!is_in_section(entry, search->wanted.section))
        return 0;
    search->last_line = entry->line;
    search->found |= entry->key && strcasecmp(entry->key, search->wanted.key) == 0 &&
                     text_equal(entry->value, search->wanted.value);
    return 0;
}

static const char *first_line_ending(const char *text)
{
    text += strcspn(text, "\r\n");
    return text_after(text, "\r\n") ? "\r\n" : *text == '\r' ? "\r" : "\n";
}

static size_t length_of_lines(const char *text, unsigned count)
{
    const char *at = text;

    for (; count > 0; count--) {
        at += strcspn(at, "\r\n");
        at += text_after(at, "\r\n") ? 2 : *at != '\0';
    }
    return (size_t)(at - text);
}

int insert_line(struct buffer *text, const char *section, const char *key, const char *value,
                struct error *error)
{
    struct section_search search = {.wanted = {.section = section, .key = key, .value = value}};
    unsigned line;
    int result = syntax_parse(buffer_text(text), text->length, note_entry, &search, &line, error);

    if (result < 0 || search.found)
        return result;

    const char *ending = first_line_ending(buffer_text(text));
    size_t kept =
        search.last_line ? length_of_lines(buffer_text(text), search.last_line) : text->length;
    AUTO_FREE char *rest = must_copy(buffer_text(text) + kept);

    buffer_truncate(text, kept);
    if (kept && !strchr("\r\n", text->data[kept - 1]))
        buffer_add_text(text, ending);
    if (!search.last_line)
        buffer_format(text, "%s[%s]%s", kept ? ending : "", section, ending);
    buffer_format(text, "%s = %s%s%s", key, value, ending, rest);
    return text->overflowed ? error_set(error, EFBIG, "the file would be too large") : 0;
}
