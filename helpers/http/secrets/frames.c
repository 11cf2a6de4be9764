/* Scrubs streams of messages. */
#include "helpers/http/secrets/frames.h"

#include <sys/param.h>

#define TOO_LONG "a message is longer than 64 MiB"

enum {
    LONGEST_MESSAGE = 64 << 20,

    FINAL = 0x80,
    EXTENSIONS = 0x70,
    OPCODE = 0x0f,
    CONTROL = 0x08,
    MASKED = 0x80,
    LENGTH_IN_TWO = 126,
    LENGTH_IN_EIGHT = 127,

    GRPC_HEADER = 5,
    GRPC_COMPRESSED = 1,
};

static uint64_t big_endian(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;

    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Scrubs the first `length` bytes of `from`, and moves them as one frame. */
static void send_frame(struct scrubber *scrubber, uint8_t opcode, struct queue *from, size_t length,
                       struct queue *out)
{
    size_t width = length < LENGTH_IN_TWO ? 0 : length <= UINT16_MAX ? 2 : 8;
    uint8_t header[10] = {FINAL | opcode, (uint8_t)(width == 0   ? length
                                                    : width == 2 ? LENGTH_IN_TWO
                                                                 : LENGTH_IN_EIGHT)};

    for (size_t i = 0; i < width; i++)
        header[1 + width - i] = (uint8_t)(length >> 8 * i);
    scrub(scrubber, queue_bytes(from), length, false);
    queue_add(out, header, 2 + width);
    queue_move(out, from, length);
}

/* Takes a control frame, or the header of another, once it is all there. */
static const char *begin_frame(struct websocket *socket, struct scrubber *scrubber,
                               struct queue *in, struct queue *out)
{
    const uint8_t *header = (const uint8_t *)queue_front(in);

    if (in->length < 2)
        return NULL;
    if (header[0] & EXTENSIONS || header[1] & MASKED)
        return "a WebSocket frame is compressed or masked";

    uint8_t opcode = header[0] & OPCODE;
    size_t width = header[1] == LENGTH_IN_EIGHT ? 8 : header[1] == LENGTH_IN_TWO ? 2 : 0;
    if (opcode & CONTROL ? width || !(header[0] & FINAL) : !opcode == !socket->opcode)
        return "a WebSocket frame is out of place";
    if (in->length < 2 + (opcode & CONTROL ? header[1] : width))
        return NULL;

    uint64_t length = width ? big_endian(header + 2, width) : header[1];
    bool is_final = header[0] & FINAL;
    queue_drop(in, 2 + width);
    if (opcode & CONTROL) {
        send_frame(scrubber, opcode, in, length, out);
        return NULL;
    }
    *socket = (struct websocket){socket->message, opcode ?: socket->opcode, true, is_final, length};
    return length > LONGEST_MESSAGE - socket->message.length ? TOO_LONG : NULL;
}

static void continue_frame(struct websocket *socket, struct scrubber *scrubber, struct queue *in,
                           struct queue *out)
{
    size_t length = MIN(in->length, socket->left);

    queue_move(&socket->message, in, length);
    socket->left -= length;
    socket->in_frame = socket->left > 0;
    if (socket->in_frame || !socket->is_final)
        return;
    send_frame(scrubber, socket->opcode, &socket->message, socket->message.length, out);
    queue_free(&socket->message);
    socket->opcode = 0;
}

const char *websocket_scrub(struct websocket *socket, struct scrubber *scrubber, struct queue *in,
                            struct queue *out)
{
    for (size_t before = 0; in->length != before;) {
        before = in->length;

        const char *fault = socket->in_frame ? NULL : begin_frame(socket, scrubber, in, out);
        if (fault)
            return fault;
        if (socket->in_frame)
            continue_frame(socket, scrubber, in, out);
    }
    return NULL;
}

const char *grpc_scrub(struct scrubber *scrubber, struct queue *body, size_t *cleared)
{
    for (*cleared = 0; body->length - *cleared >= GRPC_HEADER;) {
        char *header = queue_bytes(body) + *cleared;
        size_t length = big_endian((uint8_t *)header + 1, GRPC_HEADER - 1);

        if (*header & GRPC_COMPRESSED)
            return "a gRPC message is compressed";
        if (length > LONGEST_MESSAGE)
            return TOO_LONG;
        if (body->length - *cleared - GRPC_HEADER < length)
            break;
        scrub(scrubber, header + GRPC_HEADER, length, false);
        *cleared += GRPC_HEADER + length;
    }
    return NULL;
}
