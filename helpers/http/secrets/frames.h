/*
 * Streams of messages: WebSockets (RFC 6455) and gRPC. A message is scrubbed whole and passed on at
 * once, whatever byte it ends in. Each function returns NULL, or why no more can be read.
 */
#pragma once

#include "helpers/http/queue.h"
#include "helpers/http/secrets/scrub.h"

/* Zeroed, it is between messages. */
struct websocket {
    struct queue message;
    uint8_t opcode; /* of that, or 0 */
    bool in_frame, is_final;
    uint64_t left; /* of the frame */
};

/* Takes what a server has sent. The fragments of a message are joined. */
const char *websocket_scrub(struct websocket *socket, struct scrubber *scrubber, struct queue *in,
                            struct queue *out);
/* Sets `cleared` to the length of the whole messages at the front of `body`. */
const char *grpc_scrub(struct scrubber *scrubber, struct queue *body, size_t *cleared);
