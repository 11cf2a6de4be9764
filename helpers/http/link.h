/*
 * A link is a connection that the supervisor has handed over: a client, a server, and the exchanges
 * under way between them. Nothing here blocks.
 *
 *     client --wire--> version --> request  --(verdict)--> version --wire--> server
 *     client <--wire-- version <-- response <------------- version <--wire-- server
 */
#pragma once

#include "helpers/http/request.h"
#include "helpers/http/wire.h"

#define NO_CERTIFICATE "the server wants a client certificate, which cannot be passed on"

struct link;

/* A version of HTTP. It takes from the wires' `in`, and adds to their `out`. */
struct http_version {
    void *(*begin)(struct link *link);  /* returns the link's `state` */
    bool (*advance)(struct link *link); /* returns whether anything has changed */
    void (*end)(void *state);
};

extern const struct http_version http1, http2;

enum link_stage {
    LINK_OPENING,
    LINK_OPEN,
    LINK_REDIALLING,
    LINK_ENDING, /* what is left goes out, and what the client still sends is dropped */
    LINK_CLOSED,
};

struct link {
    uint32_t id;
    struct handover handover;
    struct secret_table *secrets; /* for its owner to set; may be NULL */
    enum link_stage stage;
    struct wire client, server;
    const struct http_version *version;
    void *state;
    size_t state_size;
    struct exchange *exchanges; /* the oldest first */
    size_t exchange_count;
    uint32_t requests;                    /* so far */
    bool failed;                          /* and that has been reported */
    bool wants_certificate, has_answered; /* of the server */
    bool finishing;                       /* the run has ended */
    bool resets;                          /* the client is to get a reset, as the server gave one */
    bool awaits_tunnel;                   /* while it is redialling */
    bool stirred;                         /* work has been done that no queue of a wire shows */
    uint64_t dropped;
};

/* It owns the sockets from now on. `early` is what has been read from the client. */
struct link *link_create(uint32_t id, const struct handover *handover, const int sockets[2],
                         struct span early);
/* Does a bounded amount of work. Returns whether there may be more with no further event. */
bool link_advance(struct link *link);
/* The memory that its peers have made it hold. */
size_t link_size(const struct link *link);
/* Reports its end. Unless it has closed by itself, both peers get a reset. */
void link_destroy(struct link *link);

/* For the versions and the handshake. Only a link's first failure is reported. */
void link_report_failure(struct link *link, enum link_failure failure, const char *cause);
/* Whether it must stay open for a refresh, whatever has become of the client. */
bool link_awaits_tokens(const struct link *link);
/* Sends what is queued and closes. Unless `whole`, the client can tell that something is missing.
 */
void link_end(struct link *link, bool whole);
