/* What is done to the command's output on its way out. */
#include "supervisor/limits/output.h"

#include <string.h>
#include <sys/param.h>

#include "audit/mask.h"
#include "base/clock.h"
#include "base/memory.h"
#include "supervisor/limits/usage.h"

static const struct output_filter *filter;
static atomic_llong offered; /* by all streams */

void output_set_filter(const struct output_filter *chosen)
{
    filter = chosen;
}

bool output_is_relayed(void)
{
    return filter || usage_limit(LIMIT_OUTPUT);
}

char *output_filtered(const char *text)
{
    if (!filter || !*text)
        return must_copy(text);

    AUTO_FREE void *state = must_allocate(1, MAX(filter->state_size, 1));
    struct buffer out = {0};

    filter->pass(state, text, strlen(text), &out);
    filter->flush(state, true, &out);
    return out.length ? buffer_take(&out) : must_copy(MASK_TEXT); /* the filter has failed */
}

/* After the filter, which might not know a secret that had been cut in two. */
static void cut_to_limit(struct buffer *out, size_t start)
{
    int64_t limit = usage_limit(LIMIT_OUTPUT), length = (int64_t)(out->length - start);
    int64_t room = limit - atomic_fetch_add(&offered, length);

    if (!limit || !length || length <= room)
        return;
    buffer_truncate(out, start + (size_t)MAX(room, 0));
    usage_hit(LIMIT_OUTPUT);
}

void stream_pass(struct stream *stream, const char *bytes, size_t length, struct buffer *out)
{
    size_t start = out->length;

    if (filter) {
        if (!stream->state)
            stream->state = must_allocate(1, MAX(filter->state_size, 1));
        filter->pass(stream->state, bytes, length, out);
        stream->idle_at = clock_milliseconds() + OUTPUT_IDLE_MILLISECONDS;
    } else {
        buffer_add(out, bytes, length);
    }
    cut_to_limit(out, start);
}

static void flush(struct stream *stream, bool ended, struct buffer *out)
{
    size_t start = out->length;

    filter->flush(stream->state, ended, out);
    stream->idle_at = 0;
    cut_to_limit(out, start);
}

void stream_rest(struct stream *stream, struct buffer *out)
{
    if (stream_patience(stream) == 0)
        flush(stream, false, out);
}

void stream_end(struct stream *stream, struct buffer *out)
{
    if (stream->state)
        flush(stream, true, out);
    free(take_pointer(&stream->state));
}

int stream_patience(const struct stream *stream)
{
    if (!stream->idle_at)
        return -1;

    int64_t left = stream->idle_at - clock_milliseconds();
    return (int)MAX(left, 0);
}
