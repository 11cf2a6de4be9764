/*
 * What the supervisor and the HTTP helper say to each other, on a SOCK_SEQPACKET socket. The
 * supervisor gives orders and the helper makes reports. Each is one packet: a struct, and then
 * bytes. Neither side waits for the other, so a question about one request holds up no other.
 *
 *     ORDER_SET_UP  ->  REPORT_AUTHORITY                                   once
 *     ORDER_OPEN    ->  [REPORT_FAILURE]  REPORT_CLOSED                    for each connection
 *     REPORT_REQUEST  ->  ORDER_ALLOW or ORDER_ANSWER  ->  REPORT_DONE     for each request
 *     ORDER_SECRET                                                         for each bound secret
 *     REPORT_TOKENS  ->  [ORDER_SECRET...]  ORDER_TOKENS                   for each OAuth refresh
 */
#pragma once

#include <stdint.h>

#define HTTP_HELPER_NAME "sysgate-http"

enum {
    HTTP_HOST_SIZE = 254,
    LONGEST_METHOD = 32,
    LONGEST_TARGET = 32 << 10, /* a path with its query */
    LONGEST_HEAD = 64 << 10,
    MOST_FIELDS = 256,
    MOST_STREAMS = 128,               /* that a client may have open on a connection */
    MOST_REQUESTS = 2 * MOST_STREAMS, /* with those that it gave up before their verdict */
    MOST_LINKS = 2048,
    MOST_BUFFERED = 256 << 20, /* for all connections; past it, the greediest is reset */
    LONGEST_HTTP_PACKET = 66 << 10,
    LONGEST_TOKEN = 8192,
};

enum order_kind {
    ORDER_SET_UP, /* a file of roots in PEM */
    ORDER_OPEN, /* the client's and the server's socket; a struct handover; the bytes read so far */
    /*
     * `status` is 1 after a question, which earns one REPORT_REDIAL. For a bound host: a term for
     * each of its secrets.
     */
    ORDER_ALLOW,
    ORDER_REDIAL, /* a new socket to the server, if there is one; the CONNECT that a proxy needs */
    ORDER_ANSWER, /* the text to answer with, under `status`; nothing is sent on */
    ORDER_FINISH, /* the run has ended: close each connection once what it wrote has gone out */
    /*
     * The next secret's value, placeholder and parameters, each with a NUL. A parameter is a name
     * in a query, or "header=" and one in lower case. `status` says how many of the first bytes are
     * no secret.
     */
    ORDER_SECRET,
    ORDER_TOKENS, /* `status` is 1 if they have become secrets */
};

/* Where a request has a secret's placeholder. TEXT_PLACES has a byte of these for each secret. */
enum place {
    PLACE_ANYWHERE = 1 << 0, /* in its head */
    PLACE_HEADER = 1 << 1,   /* as the credential in a header that is for one */
    PLACE_NAMED = 1 << 2,    /* as the value of one of the secret's parameters */
    PLACE_TAKEN = 1 << 3,    /* not there: such a parameter has something else */
    PLACE_ISSUED = 1 << 4,   /* not there: it has a credential that the secret's host issued */
    PLACE_BODY = 1 << 5,     /* only in a term: as the refresh token */
    PLACE_NONE = 1 << 6,     /* always set, so that the bytes are text */
};

struct term {
    uint16_t secret;
    uint16_t current;   /* the secret whose value is sent for its placeholder */
    uint16_t places;    /* in which it may be */
    uint16_t parameter; /* with PLACE_NAMED, where the host's starts among the secret's */
};

struct order {
    uint32_t kind;
    uint32_t link, request;
    uint32_t status;
};

struct handover {
    /* That the certificate and each request must name. Without TLS it may be empty, for any. */
    char host[HTTP_HOST_SIZE];
    uint16_t port;
    uint8_t tls;
    uint8_t proxy; /* the server is a proxy, so each request gives a whole URL, of any host */
};

enum report_kind {
    REPORT_AUTHORITY, /* the CA's certificate in PEM */
    REPORT_REQUEST,   /* the texts below, each with a NUL */
    REPORT_DONE,      /* why its body was refused, if it was */
    REPORT_REDIAL,    /* the server hung up while a question waited */
    REPORT_FAILURE,   /* the cause; `status` is an enum link_failure */
    REPORT_CLOSED,    /* `status` is an errno, or 0 */
    REPORT_TOKENS,    /* a refresh has given an access, a refresh and an ID token; each may be "" */
};

enum {
    TOKEN_TEXTS = 3
};

enum request_text {
    TEXT_METHOD,
    TEXT_HOST,
    TEXT_PATH,
    TEXT_QUERY,
    TEXT_FAULT, /* why it cannot be judged, or empty */
    TEXT_PLACES,
    TEXT_FOREIGN, /* what holds a credential that is not the run's own, or empty */
    REQUEST_TEXTS,
};

enum link_failure {
    FAILURE_SERVER,   /* it did not verify, or TLS with it failed */
    FAILURE_REJECTED, /* the client sent an alert on seeing the certificate */
    FAILURE_HUNG_UP,  /* or left without one */
    FAILURE_REFUSED,  /* the connection broke a rule of the protocol, or a cap */
    LINK_FAILURES,
};

struct http_report {
    uint32_t kind;
    uint32_t link, request;
    uint16_t port, status;
    uint64_t sent, received; /* of a request's bodies, or on a connection's wire to the server */
    uint32_t refreshed;      /* 1 more than the number of the secret that its body carried, or 0 */
    uint32_t misdirected;    /* the same, of one for another host whose placeholder its body had */
    uint32_t forbidden;      /* 1 if its body was refused for what it holds, and not for its form */
    uint32_t lifetime;       /* of new tokens in seconds, or 0 */
};
