/* The parts of DNS that are text: reverse names, and the names of record types. */
#include <arpa/inet.h>
#include <byteswap.h>

#include "base/array.h"
#include "base/text.h"
#include "supervisor/network/dns.h"

static bool reverse_ipv4(const char *name, struct in6_addr *address)
{
    const char *suffix = strstr(name, ".in-addr.arpa");
    char text[INET_ADDRSTRLEN] = "";
    uint32_t backwards;

    if (!suffix || !text_equal(suffix, ".in-addr.arpa") || suffix - name >= INET_ADDRSTRLEN)
        return false;
    memcpy(text, name, (size_t)(suffix - name));
    if (inet_pton(AF_INET, text, &backwards) != 1)
        return false;
    *address = (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), bswap_32(backwards)}};
    return true;
}

static bool reverse_ipv6(const char *name, struct in6_addr *address)
{
    static const char digits[] = "0123456789abcdef";
    struct in6_addr parsed = {0};

    for (size_t i = 0; i < 2 * sizeof(parsed); i++, name += 2) {
        const char *digit = name[0] ? strchr(digits, name[0]) : NULL;

        if (!digit || name[1] != '.')
            return false;
        parsed.s6_addr[sizeof(parsed) - 1 - i / 2] |= (uint8_t)((digit - digits) << (i % 2 * 4));
    }
    if (!text_equal(name, "ip6.arpa"))
        return false;
    *address = parsed;
    return true;
}

bool dns_reverse_address(const char *name, struct in6_addr *address)
{
    return reverse_ipv4(name, address) || reverse_ipv6(name, address);
}

const char *dns_type_name(uint16_t type)
{
    static const char *const names[] = {
        [1] = "A",      [2] = "NS",     [5] = "CNAME",  [6] = "SOA",     [10] = "NULL",
        [12] = "PTR",   [15] = "MX",    [16] = "TXT",   [28] = "AAAA",   [33] = "SRV",
        [35] = "NAPTR", [43] = "DS",    [44] = "SSHFP", [48] = "DNSKEY", [52] = "TLSA",
        [64] = "SVCB",  [65] = "HTTPS", [252] = "AXFR", [255] = "ANY",   [257] = "CAA",
    };

    return type < COUNT_OF(names) && names[type] ? names[type] : "other";
}
