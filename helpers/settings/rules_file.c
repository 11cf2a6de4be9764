/* Lists the entries of a rules file. A line at fault is blanked, so that it takes no other with it.
 */
#include "helpers/settings/rules_file.h"

#include "helpers/reader/protocol.h"
#include "rules/syntax/syntax.h"

enum {
    MOST_FAULTS = 32 /* past them, the text holds as far as its next */
};

static void add_line(struct buffer *reply, enum line_type type, uint32_t number, const char *name,
                     const char *text)
{
    message_add(reply, &(char){(char)type}, 1);
    message_add(reply, &number, sizeof number);
    message_add_text(reply, name);
    message_add_text(reply, text);
}

static int add_entry(void *reply, const struct ini_entry *entry)
{
    if (entry->key)
        add_line(reply, LINE_VALUE, entry->line, entry->key, entry->value);
    else
        add_line(reply, LINE_HEADER, entry->line, entry->section, entry->qualifier ?: "");
    return 0;
}

static int pass_over(void *context, const struct ini_entry *entry)
{
    (void)context, (void)entry;
    return 0;
}

static void blank_line(struct buffer *text, unsigned number)
{
    unsigned line = 1;

    for (char *at = text->data; at < text->data + text->length && line <= number; at++) {
        if (*at == '\n' || *at == '\r')
            line += *at == '\n' || at[1] != '\n';
        else if (line == number)
            *at = ' ';
    }
}

void rules_file_list(struct field file, struct buffer *reply)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    unsigned line;

    buffer_add(&text, file.data, file.length);
    for (int i = 0; i < MOST_FAULTS; i++) {
        if (syntax_parse(buffer_text(&text), text.length, pass_over, NULL, &line, &ignored) == 0)
            break;
        add_line(reply, LINE_FAULT, line, "", "");
        blank_line(&text, line);
    }
    syntax_parse(buffer_text(&text), text.length, add_entry, reply, &line, &ignored);
}
