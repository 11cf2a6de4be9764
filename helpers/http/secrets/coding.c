/* The two compressions of a body that can be read. */
#include "helpers/http/secrets/coding.h"

#include <stdlib.h>

enum {
    WITH_GZIP_HEADER = 16,
    WITH_EITHER_HEADER = 32,
    SMALLEST_WINDOW = 9,
    MEMORY_LEVEL = 6,
    GZIP_MAGIC = 0x1f,
    FRAMING = 64, /* more than a header, a trailer and a flush */
};

/* Whether the client names gzip, and not just to refuse it. */
static bool takes_gzip(const struct fields *request)
{
    const char *gzip = strcasestr(fields_find(request, "accept-encoding") ?: "", "gzip");
    const char *weight = gzip ? gzip + strcspn(gzip, ",=") : "";

    return gzip && (*weight != '=' || strtod(weight + 1, NULL) > 0);
}

bool coding_limit_offer(struct fields *request, bool none)
{
    bool gzip = !none && takes_gzip(request);

    fields_set(request, "Accept-Encoding", gzip ? "gzip" : "identity");
    return gzip;
}

enum coding_kind coding_of(const struct fields *response)
{
    const char *name = fields_find(response, "content-encoding") ?: "";

    if (fields_count(response, "content-encoding") > 1)
        return CODING_UNKNOWN;
    if (!*name || same_word(name, "identity"))
        return CODING_NONE;
    if (same_word(name, "gzip") || same_word(name, "x-gzip"))
        return CODING_GZIP;
    return same_word(name, "deflate") ? CODING_DEFLATE : CODING_UNKNOWN;
}

#define UNASKED(how)                                            \
    "the server ignored Accept-Encoding and compressed it " how \
    ", which cannot be searched for secrets"

const char *coding_objection(const struct fields *response)
{
    if (fields_list(response, "content-encoding", "br"))
        return UNASKED("with br");
    return fields_list(response, "content-encoding", "zstd") ? UNASKED("with zstd")
                                                             : UNASKED("in another way");
}

/* Some servers send "deflate" without its header, and clients put up with that. */
static void start_decoder(struct coding *coding, unsigned char first)
{
    bool has_header = first == GZIP_MAGIC || (first & 0xf) == Z_DEFLATED;

    if (inflateInit2(&coding->decoder, has_header ? MAX_WBITS + WITH_EITHER_HEADER : -MAX_WBITS) !=
        Z_OK)
        abort();
}

const char *coding_decode(struct coding *coding, struct queue *in, struct queue *out, size_t room)
{
    z_stream *stream = &coding->decoder;
    int result = Z_STREAM_END;

    if (in->length == 0 && !coding->has_more)
        return NULL;
    if (!stream->state)
        start_decoder(coding, (unsigned char)*queue_front(in));
    stream->next_in = (Bytef *)queue_front(in);
    stream->avail_in = (uInt)in->length;
    stream->next_out = (Bytef *)queue_reserve(out, room);
    stream->avail_out = (uInt)room;
    do {
        result = inflate(stream, Z_SYNC_FLUSH);
        coding->midway = result != Z_STREAM_END;
        /* One member of gzip may follow another. */
        if (!coding->midway)
            inflateReset(stream);
    } while (!coding->midway && stream->avail_in > 0 && stream->avail_out > 0);
    queue_drop(in, in->length - stream->avail_in);
    out->length += room - stream->avail_out;
    coding->has_more = coding->midway && stream->avail_out == 0;
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR
               ? NULL
               : "its compressed body is damaged";
}

void coding_encode(struct coding *coding, struct span bytes, bool is_last, struct queue *out)
{
    z_stream *stream = &coding->encoder;
    int window = SMALLEST_WINDOW + (coding->kind == CODING_GZIP ? WITH_GZIP_HEADER : 0);

    if (bytes.length == 0 && !is_last)
        return;
    if (!stream->state && deflateInit2(stream, Z_NO_COMPRESSION, Z_DEFLATED, window, MEMORY_LEVEL,
                                       Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    stream->next_in = (Bytef *)bytes.start;
    stream->avail_in = (uInt)bytes.length;
    do {
        size_t room = deflateBound(stream, stream->avail_in) + FRAMING;

        stream->next_out = (Bytef *)queue_reserve(out, room);
        stream->avail_out = (uInt)room;
        deflate(stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
        out->length += room - stream->avail_out;
    } while (stream->avail_out == 0);
}

void coding_clear(struct coding *coding)
{
    inflateEnd(&coding->decoder);
    deflateEnd(&coding->encoder);
    *coding = (struct coding){.kind = coding->kind};
}
