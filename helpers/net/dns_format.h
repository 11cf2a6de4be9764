/* What the helper's reading of DNS and the supervisor's writing of it have in common. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* In the second word of a header. */
enum {
    DNS_RESPONSE = 0x8000,
    DNS_OPCODE = 0x7800,
    DNS_AUTHORITATIVE = 0x0400,
    DNS_TRUNCATED = 0x0200,
    DNS_RECURSION_DESIRED = 0x0100,
    DNS_RECURSION_AVAILABLE = 0x0080,
    DNS_AUTHENTIC = 0x0020,
    DNS_RCODE = 0x000f,
};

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
