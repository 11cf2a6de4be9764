/*
 * One side of a connection: a non-blocking socket, with or without TLS. The protocols see only
 * the two queues, and hold a peer back by leaving its bytes in `in`.
 */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>

#include "helpers/http/queue.h"

enum {
    WIRE_ROOM = 128 << 10 /* in each direction; more than the longest head */
};

struct wire {
    int fd;
    SSL *tls;
    struct queue in, out;
    struct queue early;  /* what the supervisor had read */
    struct queue sealed; /* records that are still to be sent */
    /* As far as is known. Events come on edges, so only a call that falls short clears these. */
    bool readable, writable;
    bool hung_up;  /* the end is waiting behind whatever is unread */
    bool ended;    /* no more will be added to `in` */
    bool cut;      /* and that was a reset, or TLS that was not closed */
    bool shutting; /* no more will be added to `out` */
    bool shut;     /* and all has been sent, or cannot be */
    int error;
    uint64_t sent, received;
};

/* From now on its bytes pass through TLS. */
void wire_secure(struct wire *wire, SSL_CTX *context);
/* These return whether anything has changed. */
bool wire_fill(struct wire *wire);
bool wire_flush(struct wire *wire);
/* Ends what is sent, once `out` has gone. Unless `whole`, TLS is left unclosed, so that it shows.
 */
void wire_shut(struct wire *wire, bool whole);

static inline size_t wire_backlog(const struct wire *wire)
{
    return wire->out.length + wire->sealed.length;
}

static inline bool wire_is_full(const struct wire *wire)
{
    return wire_backlog(wire) >= WIRE_ROOM;
}

/* Frees what an idle connection does not need. */
void wire_rest(struct wire *wire);
/* Unless `orderly`, the peer gets a reset. */
void wire_close(struct wire *wire, bool orderly);
