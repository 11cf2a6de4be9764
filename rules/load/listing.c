/*
 * The reader's list of a rules file. The file may have taken the reader over, so the list is worth
 * no more than the file, and must hold nothing that a file could not.
 */
#include "rules/load/listing.h"

#include "helpers/reader/client.h"

enum {
    /* A value of three bytes with its indent and its line break is listed with its key. */
    MOST_GROWTH = 32,
    ROOM_FOR_FAULTS = 4096,
};

static bool is_one_line(struct field field)
{
    return strcspn(field.data, "\r\n") == field.length;
}

/* `entry` has the header that is in force, and becomes the line at `*at`. */
static int take_line(const struct buffer *list, size_t *at, struct ini_entry *entry)
{
    struct field type, number, name, text;

    if (!message_next(list, at, &type) || !message_next(list, at, &number) ||
        !message_next(list, at, &name) || !message_next(list, at, &text) ||
        number.length != sizeof entry->line || name.length > SYNTAX_LONGEST_NAME ||
        !is_one_line(name) || !is_one_line(text))
        return -EBADMSG;
    memcpy(&entry->line, number.data, sizeof entry->line);

    if (*type.data == LINE_HEADER && name.length) {
        *entry = (struct ini_entry){name.data, .line = entry->line,
                                    .qualifier = text.length ? text.data : NULL};
    } else if (*type.data == LINE_VALUE && name.length && text.length) {
        entry->key = name.data;
        entry->value = text.data;
    } else if (*type.data != LINE_FAULT) {
        return -EBADMSG;
    }
    return *type.data;
}

int listing_visit(const struct buffer *text, entry_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_BUFFER struct buffer list = {.limit = text->length * MOST_GROWTH + ROOM_FOR_FAULTS};
    struct ini_entry entry = {.section = ""};

    message_add_text(&job, JOB_RULES);
    message_add(&job, buffer_text(text), text->length);

    int result = reader_request(&job, NULL, NULL, &list);
    for (size_t at = 0; result == 0 && at < list.length;) {
        int type = take_line(&list, &at, &entry);

        /* Line 0 would pass for a value that nobody has set. */
        if (type < 0 || entry.line == 0 || entry.line > text->length)
            return -EBADMSG;
        result =
            visit(context, type == LINE_FAULT ? &(struct ini_entry){.line = entry.line} : &entry);
    }
    return result;
}
