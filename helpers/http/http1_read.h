/* Reads HTTP/1.1 (RFC 9112) into messages. Where the standard lets a reader choose, it refuses. */
#pragma once

#include "helpers/http/message.h"

enum body_stage {
    BODY_COUNTED,
    BODY_UNTIL_CLOSE,
    BODY_CHUNK_SIZE,
    BODY_CHUNK,
    BODY_CHUNK_END,
    BODY_TRAILERS,
};

/* Zeroed, it is at the start of a head. */
struct http1_reader {
    enum body_stage stage;
    uint64_t left;     /* of the body or the chunk */
    size_t searched;   /* for the end of a line or a head, so that a trickle is read only once */
    const char *fault; /* nothing more can be read */
};

/* These take a head from `in` once it is all there. True if they have, or have found a fault. */
bool http1_read_request(struct http1_reader *reader, struct queue *in, struct head *head);
bool http1_read_response(struct http1_reader *reader, struct queue *in, struct head *head);
/* Moves what there is of the body into the message, and sets `ended` after the last of it. */
void http1_read_body(struct http1_reader *reader, struct queue *in, struct http_message *message);
