/* DNS messages, of the program and of the upstream server: both hostile. Nothing here does I/O. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    DNS_NAME_SIZE = 254,  /* as text, with its NUL */
    DNS_QUERY_SIZE = 300, /* holds any query that dns_build_query() makes */
    DNS_MESSAGE_SIZE = 65535,
};

struct dns_query {
    uint16_t id;
    uint16_t type;
    bool recursion;
    uint16_t edns_size;       /* 0 without EDNS */
    char name[DNS_NAME_SIZE]; /* in lower case, with no trailing dot; "" for the root */
    uint8_t question[259];    /* as it was sent, since a reply must repeat its case */
    size_t question_length;
};

static inline bool dns_is_label_byte(uint8_t byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
}

/* Whether a name in lower case could be taken for an address. No top-level domain is a number. */
static inline bool dns_ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.'), *label = dot ? dot + 1 : name;

    if (strncmp(label, "0x", 2) == 0)
        return !label[2 + strspn(label + 2, "0123456789abcdef")];
    return *label && !label[strspn(label, "0123456789")];
}

/*
 * -EBADMSG unless it is a plain query of class IN with one question, whose labels hold only
 * letters, digits, "-" and "_". `id` is set even then, and `question_length` is 0.
 */
int dns_parse_query(const uint8_t *message, size_t length, struct dns_query *query);

/* Makes the query anew, so that only its name, its type and whether it has EDNS go out. */
size_t dns_build_query(const struct dns_query *query, uint16_t id, uint8_t out[DNS_QUERY_SIZE]);
/* A reply with no answers and the code `rcode` (ns_r_nxdomain, ...). Returns its length. */
size_t dns_build_refusal(const struct dns_query *query, int rcode, uint8_t out[DNS_QUERY_SIZE]);

/*
 * Checks that `answer` answers `query`, and visits each A and AAAA record of its name or of the
 * CNAME chain that starts there; IPv4 as ::ffff:a.b.c.d. Returns the rcode, or -EBADMSG having
 * visited nothing. The id is for the caller to check, who chose it.
 */
int dns_read_answer(const struct dns_query *query, const uint8_t *answer, size_t length,
                    void (*visit)(const struct in6_addr *address, void *context), void *context);
/*
 * Turns an answer that dns_read_answer() took into the reply to the program's own query, in place:
 * its id, its spelling, and over UDP its size, with TC set if that cuts it. Returns the length.
 */
size_t dns_adapt_answer(const struct dns_query *query, uint8_t *answer, size_t length, bool udp);

/* Whether the name is the reverse (in-addr.arpa, ip6.arpa) of one whole address, and of which. */
bool dns_reverse_address(const char *name, struct in6_addr *address);
/* "A", "AAAA", "TXT", ..., or "other". */
const char *dns_type_name(uint16_t type);
