/* Takes colour codes out of a stream. */
#include "mcp/colours.h"

#include <ctype.h>

enum {
    ESCAPE = 0x1b
};

void colours_flush(struct colour_filter *filter, struct buffer *out)
{
    buffer_add(out, filter->held, filter->length);
    filter->length = 0;
}

/* grep and gcc follow each colour with "erase the rest of the line", and tput with "ESC ( B". */
static bool ends_code(const struct colour_filter *filter, char byte)
{
    return filter->length > 1 &&
           (filter->held[1] == '(' ? byte == 'B' : byte == 'm' || byte == 'K');
}

static bool continues_code(const struct colour_filter *filter, char byte)
{
    if (filter->length == 1)
        return byte == '[' || byte == '(';
    return filter->held[1] == '[' && filter->length < sizeof filter->held &&
           (isdigit((unsigned char)byte) || byte == ';' || byte == ':');
}

void colours_strip(struct colour_filter *filter, const char *bytes, size_t length,
                   struct buffer *out)
{
    for (const char *end = bytes + length; bytes < end;) {
        if (!filter->length) {
            const char *escape = memchr(bytes, ESCAPE, (size_t)(end - bytes));

            buffer_add(out, bytes, (size_t)((escape ?: end) - bytes));
            if (!escape)
                return;
            filter->held[filter->length++] = ESCAPE;
            bytes = escape + 1;
        } else if (ends_code(filter, *bytes)) {
            filter->length = 0;
            bytes++;
        } else if (continues_code(filter, *bytes)) {
            filter->held[filter->length++] = *bytes++;
        } else {
            colours_flush(filter, out);
        }
    }
}
