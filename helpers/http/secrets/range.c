/* Asks for a margin around a part of a response, and cuts it off. */
#include "helpers/http/secrets/range.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

#define UNSTATED (UINT64_MAX / 2)

enum {
    MOST_DIGITS = 18,
    STATUS_PARTIAL = 206,
    STATUS_BEYOND_END = 416,
};

static uint64_t take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");

    if (digits == 0 || digits > MOST_DIGITS)
        return UNSTATED;
    *text += digits;
    return strtoull(*text - digits, NULL, 10);
}

static bool take_mark(const char **text, const char *mark)
{
    bool is_there = strncasecmp(*text, mark, strlen(mark)) == 0;

    *text += is_there ? strlen(mark) : 0;
    return is_there;
}

static bool read_range(const char *text, struct asked_range *range)
{
    if (!take_mark(&text, "bytes="))
        return false;
    range->from_end = take_mark(&text, "-");
    range->first = take_number(&text);
    range->last = UNSTATED;
    if (!range->from_end && !take_mark(&text, "-"))
        return false;
    if (!range->from_end)
        range->last = take_number(&text);
    return !*text && range->first != UNSTATED && range->first <= range->last;
}

static uint64_t start_with_margin(const struct asked_range *range, uint64_t first)
{
    return first - MIN(first, range->margin);
}

void range_widen(struct asked_range *range, struct head *request, uint64_t margin)
{
    const char *text = fields_find(&request->fields, "range");
    AUTO_BUFFER struct buffer wider = {0};

    range->margin = margin;
    range->asked = text && read_range(text, range);
    if (text)
        fields_remove(&request->fields, FIELD_NAMES("range"));
    if (!range->asked)
        return;
    if (range->from_end)
        buffer_format(&wider, "bytes=-%" PRIu64, range->first + margin);
    else
        buffer_format(&wider, "bytes=%" PRIu64 "-", start_with_margin(range, range->first));
    if (range->last != UNSTATED)
        buffer_format(&wider, "%" PRIu64, range->last + margin);
    fields_set(&request->fields, "Range", wider.data);
}

struct part {
    uint64_t first, last, total;
};

static bool read_part(const char *text, struct part *part)
{
    return take_mark(&text, "bytes ") && (part->first = take_number(&text)) != UNSTATED &&
           take_mark(&text, "-") && (part->last = take_number(&text)) != UNSTATED &&
           take_mark(&text, "/") && (part->total = take_number(&text)) > part->last &&
           part->first <= part->last;
}

static void describe(struct head *response, const struct part *part, uint64_t length)
{
    AUTO_BUFFER struct buffer text = {0};

    if (length > 0) {
        buffer_format(&text, "bytes %" PRIu64 "-%" PRIu64, part->first, part->last);
    } else {
        buffer_add_text(&text, "bytes *");
        response->status = STATUS_BEYOND_END;
        free(response->phrase);
        response->phrase = must_copy("Range Not Satisfiable");
    }
    if (part->total == UNSTATED)
        buffer_add_text(&text, "/*");
    else
        buffer_format(&text, "/%" PRIu64, part->total);
    fields_set(&response->fields, "Content-Range", text.data);
    response->length = length;
}

const char *range_narrow(struct asked_range *range, struct head *response)
{
    const char *text = fields_find(&response->fields, "content-range");
    struct part sent, wanted;

    if (response->status != STATUS_PARTIAL && !(range->asked && text && response->status == 200))
        return NULL;
    if (!range->asked || !text || !read_part(text, &sent))
        return "it is a part that no Range header asked for";

    uint64_t end = sent.last + 1;
    /* A server may send less than was asked for, and then the margin comes out of that. */
    uint64_t safe_end =
        end == sent.total || sent.total == UNSTATED ? end : start_with_margin(range, end);
    wanted = (struct part){range->from_end ? end - MIN(end, range->first) : range->first,
                           MIN(range->last, safe_end - 1), sent.total};
    range->left = wanted.first < safe_end ? wanted.last + 1 - wanted.first : 0;
    if (sent.first > start_with_margin(range, wanted.first) || (range->left == 0 && safe_end < end))
        return "it is another part than was asked for";
    range->cuts = true;
    range->skip = wanted.first - sent.first;
    describe(response, &wanted, range->left);
    return NULL;
}

struct span range_cut(struct asked_range *range, struct span bytes)
{
    if (!range->cuts)
        return bytes;

    size_t skipped = MIN(range->skip, bytes.length),
           kept = MIN(range->left, bytes.length - skipped);
    range->skip -= skipped;
    range->left -= kept;
    return (struct span){bytes.start + skipped, kept};
}
