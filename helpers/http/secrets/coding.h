/* The two compressions of a body that can be read, gzip and deflate. */
#pragma once

#include <zlib.h>

#include "helpers/http/message.h"

enum coding_kind {
    CODING_NONE,
    CODING_GZIP,
    CODING_DEFLATE,
    CODING_UNKNOWN,
};

enum {
    CODING_MEMORY = 128 << 10 /* what zlib takes for both directions, at most */
};

/* Zeroed but for its kind, it is ready. It must not move. */
struct coding {
    enum coding_kind kind;
    z_stream decoder, encoder;
    bool midway;   /* the body cannot end here */
    bool has_more; /* with no more input */
};

/* Takes out of a request's Accept-Encoding what cannot be read. Returns whether any is left. */
bool coding_limit_offer(struct fields *request, bool none);
enum coding_kind coding_of(const struct fields *response);
/* Why a response that is compressed in a way that was not asked for is not passed on. */
const char *coding_objection(const struct fields *response);

/* Takes from `in`, and adds at most `room` bytes to `out`. Returns NULL, or the fault. */
const char *coding_decode(struct coding *coding, struct queue *in, struct queue *out, size_t room);
/* Adds the bytes so that all of them can be decoded at once. They go no further than this machine,
 * and their size must tell nothing, so they are only stored. */
void coding_encode(struct coding *coding, struct span bytes, bool is_last, struct queue *out);
/* It is ready again. */
void coding_clear(struct coding *coding);
