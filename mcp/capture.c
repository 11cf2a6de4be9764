/* What a process has written and nobody has taken yet: the start of it, and the end. */
#include "mcp/capture.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "mcp/value.h"

enum {
    CHUNK_SIZE = 64 << 10,
    LARGEST_PIPE = 1 << 20,
    LONGEST_CHARACTER = 4,
};

static void drop_middle(struct capture *capture)
{
    struct buffer *kept = &capture->kept;
    size_t head = capture->limit / 2, tail = capture->limit - head;

    if (kept->length <= capture->limit)
        return;
    capture->omitted += kept->length - capture->limit;
    memmove(kept->data + head, kept->data + kept->length - tail, tail);
    buffer_truncate(kept, capture->limit);
}

/* What comes now stays whole until the next read, so that capture_holds() can see all of it. */
void capture_read(struct capture *capture)
{
    drop_middle(capture);
    for (size_t taken = 0; capture->fd >= 0 && taken < LARGEST_PIPE;) {
        char chunk[CHUNK_SIZE];
        long length = or_errno_long(read(capture->fd, chunk, sizeof chunk));

        if (length == -EAGAIN)
            return;
        if (length <= 0) {
            close_descriptor(&capture->fd);
            return;
        }
        taken += (size_t)length;
        capture->total += (size_t)length;
        colours_strip(&capture->colours, chunk, (size_t)length, &capture->kept);
    }
}

bool capture_holds(const struct capture *capture, const char *text)
{
    return memmem(buffer_text(&capture->kept), capture->kept.length, text, strlen(text)) != NULL;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* How many of the last bytes are the start of a character whose end is missing. */
static size_t unfinished(const char *bytes, size_t length)
{
    for (size_t back = 1; back < LONGEST_CHARACTER && back <= length; back++) {
        unsigned char byte = (unsigned char)bytes[length - back];
        size_t size = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;

        if (!continues_character((char)byte))
            return size > back ? back : 0;
    }
    return 0;
}

uint64_t capture_take(struct capture *capture, struct buffer *out)
{
    if (capture->fd < 0)
        colours_flush(&capture->colours, &capture->kept);
    drop_middle(capture);

    struct buffer *kept = &capture->kept;
    const char *bytes = buffer_text(kept);
    size_t held = capture->fd >= 0 ? unfinished(bytes, kept->length) : 0;
    size_t start = 0, end = kept->length - held;
    uint64_t omitted = capture->omitted;

    if (omitted) {
        size_t cut = capture->limit / 2, head = cut - unfinished(bytes, cut);

        for (start = cut; start < cut + LONGEST_CHARACTER - 1 && continues_character(bytes[start]);)
            start++;
        omitted += start - head;
        value_add_bytes(out, bytes, head);
        buffer_format(out, "\n[sysgate: %" PRIu64 " bytes left out here; the limit is %zu]\n",
                      omitted, capture->limit);
    }
    value_add_bytes(out, bytes + start, end - start);
    buffer_drop_front(kept, end);
    capture->omitted = 0;
    return omitted;
}

void capture_free(struct capture *capture)
{
    close_descriptor(&capture->fd);
    buffer_free(&capture->kept);
}
