/* A line of a log as syslog messages. */
#include "audit/syslog.h"

#include <sys/param.h>
#include <syslog.h>

#include "audit/chain.h"
#include "audit/entry.h"

enum {
    LONGEST_HOST = 255,
    LONGEST_WORD = 32,
    LONGEST_CHARACTER = 4,
};

/* A header field is printable ASCII with no space, or "-" for none. */
static void add_field(struct buffer *out, struct span text, size_t longest)
{
    bool fits = text.length > 0 && text.length <= longest;

    for (size_t i = 0; fits && i < text.length; i++)
        fits = text.start[i] > ' ' && text.start[i] <= '~';
    buffer_add(out, fits ? text.start : "-", fits ? text.length : 1);
    buffer_add_byte(out, ' ');
}

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static struct span unquoted(struct span value)
{
    return value.length >= 2 ? (struct span){value.start + 1, value.length - 2} : (struct span){0};
}

/* Each message is UTF-8 by itself, and the last has the whole link, by which it can be told. */
static size_t piece_length(struct span rest, size_t most)
{
    if (rest.length <= most)
        return rest.length;

    size_t length = MIN(most, rest.length - LINK_LENGTH);
    for (int back = 1; back < LONGEST_CHARACTER && (rest.start[length] & 0xc0) == 0x80; back++)
        length--;
    return length;
}

/* Parses the line into `entry` on the way. */
static int priority_of(struct span line, struct entry *entry)
{
    if (!entry_parse(line, entry))
        entry->member_count = 0;

    bool denied = entry_is(entry, "verdict", "deny") || entry_is(entry, "would", "deny");
    return LOG_AUTHPRIV | (denied ? LOG_WARNING : LOG_INFO);
}

void syslog_add_journal_messages(struct buffer *out, pid_t pid, struct span line)
{
    struct entry entry;
    int priority = priority_of(line, &entry);

    while (line.length) {
        size_t length = piece_length(line, JOURNAL_PIECE);

        buffer_format(out, "<%d>sysgate[%d]: ", priority, pid);
        buffer_add(out, line.start, length);
        buffer_add_byte(out, '\n');
        line = (struct span){line.start + length, line.length - length};
    }
}

void syslog_add_messages(struct buffer *out, const char *host, const char *run, struct span line)
{
    struct entry entry;
    int priority = priority_of(line, &entry);

    for (struct span id = unquoted(entry_get(&entry, "op")); line.length; id = span_of("more")) {
        size_t length = piece_length(line, SYSLOG_PIECE);

        buffer_format(out, "<%d>1 ", priority);
        add_field(out, unquoted(entry_get(&entry, "time")), LONGEST_WORD);
        add_field(out, span_of(host), LONGEST_HOST);
        buffer_add_text(out, "sysgate ");
        add_field(out, span_of(run), LONGEST_WORD);
        add_field(out, id, LONGEST_WORD);
        buffer_add_text(out, "- ");
        buffer_add(out, line.start, length);
        buffer_add_byte(out, '\n');
        line = (struct span){line.start + length, line.length - length};
    }
}
