/*
 * What the supervisor and the network helper say to each other. The helper reads DNS, TLS and HTTP,
 * and keeps nothing between jobs. A job's first field says what it is. A reply's first is one of
 * the structs below, which the supervisor checks member by member
 * (supervisor/network/parser_checks.h).
 */
#pragma once

#include "base/buffer.h"
#include "helpers/net/dns_format.h"

/* Started under this name with no arguments, sysgate is the network helper. */
#define NET_HELPER_NAME "sysgate-net"

/* Then comes a program's query. The reply is a struct dns_query, with no question if malformed. */
#define JOB_DNS_QUERY "query"
/*
 * Then come the query that went out and what came back. The reply is a struct answer_reading, and a
 * field with a struct in6_addr for each address, in the answer's order.
 */
#define JOB_DNS_ANSWER "answer"
/* Then comes all that a client has sent so far. The reply is a struct first_reading. */
#define JOB_FIRST_MESSAGE "first-message"
/* Then comes the start of a proxy's reply to a CONNECT. The reply is a bool: was it granted? */
#define JOB_TUNNEL_REPLY "tunnel-reply"

enum {
    LONGEST_FIRST_MESSAGE = 64 << 10,
    /* A record with an address takes 15 bytes or more of an answer, and 16 of a reply. */
    LONGEST_NET_REPLY = 2 * DNS_MESSAGE_SIZE,
};

enum answer_use {
    ANSWER_STRAY,     /* it is about another question: go on waiting */
    ANSWER_DECLINED,  /* this server will not say: try the next */
    ANSWER_TRUNCATED, /* ask again over TCP */
    ANSWER_FINAL,
};

struct answer_reading {
    enum answer_use use;
    int rcode; /* or -EBADMSG */
};

enum first_message_result {
    FIRST_MESSAGE_INCOMPLETE, /* it could yet be TLS or HTTP; never at LONGEST_FIRST_MESSAGE */
    FIRST_MESSAGE_OTHER,      /* it is neither */
    FIRST_MESSAGE_MALFORMED,  /* it is one, but servers could disagree on which host it names */
    FIRST_MESSAGE_NAMELESS,   /* well formed, with no server name or Host */
    FIRST_MESSAGE_NAMED,
};

struct first_message {
    bool tls;
    bool veiled; /* the hello may carry another, encrypted, that names a different host */
    /* In lower case with no trailing dot, or an address with no brackets. From the server name; or
     * the target of a CONNECT or an absolute URL; or else Host. */
    char host[DNS_NAME_SIZE];
    int port; /* of a CONNECT or an absolute URL (by its scheme if need be); otherwise -1 */

    /* For HTTP. */
    bool tunnel;   /* the method is CONNECT */
    size_t length; /* of the request line and headers */
    int64_t body;  /* the length of what follows them; -1 under Transfer-Encoding */
};

struct first_reading {
    enum first_message_result result;
    bool has_line; /* a line has ended, though the message is incomplete */
    struct first_message message;
};

/* Does one job. It adds nothing to the reply if it is no job. */
void net_helper_work(const struct buffer *job, struct buffer *reply);
