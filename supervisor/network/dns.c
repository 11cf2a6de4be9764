/* Makes DNS messages (RFC 1035, and RFC 6891 for EDNS). */
#include "supervisor/network/dns.h"

#include <arpa/nameser.h>

#include "base/array.h"

enum {
    EDNS_OWN_SIZE = 1232, /* crosses any IPv6 path whole */
};

static uint8_t *put_16(uint8_t *out, unsigned value)
{
    out[0] = (uint8_t)(value >> 8);
    out[1] = (uint8_t)value;
    return out + 2;
}

/* Writes a message that holds only the question, if it has a length, and with `edns` an OPT record.
 */
static size_t put_message(uint8_t *out, uint16_t id, unsigned flags, const uint8_t *question,
                          size_t length, bool edns)
{
    static const uint8_t option[] = {
        0, 0, ns_t_opt, EDNS_OWN_SIZE >> 8, EDNS_OWN_SIZE & 0xff, 0, 0, 0, 0, 0, 0};
    const unsigned header[] = {id, flags, length > 0, 0, 0, edns};
    uint8_t *end = out;

    for (size_t i = 0; i < COUNT_OF(header); i++)
        end = put_16(end, header[i]);
    end = mempcpy(end, question, length);
    if (edns)
        end = mempcpy(end, option, sizeof(option));
    return (size_t)(end - out);
}

static unsigned recursion_flag(const struct dns_query *query)
{
    return query->recursion ? DNS_RECURSION_DESIRED : 0;
}

size_t dns_build_query(const struct dns_query *query, uint16_t id, uint8_t out[DNS_QUERY_SIZE])
{
    uint8_t question[sizeof(query->question)];
    uint8_t *end = question;

    for (const char *label = query->name; *label;) {
        size_t length = strcspn(label, ".");

        *end++ = (uint8_t)length;
        end = mempcpy(end, label, length);
        label += length + (label[length] == '.');
    }
    *end++ = 0;
    end = put_16(put_16(end, query->type), ns_c_in);
    return put_message(out, id, DNS_RECURSION_DESIRED, question, (size_t)(end - question),
                       query->edns_size > 0);
}

size_t dns_build_refusal(const struct dns_query *query, int rcode, uint8_t out[DNS_QUERY_SIZE])
{
    unsigned flags = DNS_RESPONSE | DNS_RECURSION_AVAILABLE | recursion_flag(query) |
                     ((unsigned)rcode & DNS_RCODE);

    return put_message(out, query->id, flags, query->question, query->question_length,
                       query->edns_size > 0);
}

static unsigned flags_of(const uint8_t *message)
{
    return (unsigned)message[2] << 8 | message[3];
}

/* A resolver waits for a reply that repeats its question, so all but the flags goes back. */
size_t dns_fail_unread(uint8_t *message, size_t length)
{
    if (length < NS_HFIXEDSZ)
        return 0;
    put_16(message + 2, DNS_RESPONSE | DNS_RECURSION_AVAILABLE | ns_r_servfail |
                            (flags_of(message) & DNS_RECURSION_DESIRED));
    return length;
}

size_t dns_adapt_answer(const struct dns_query *query, uint8_t *answer, size_t length, bool udp)
{
    unsigned flags = flags_of(answer);
    size_t room = query->edns_size ? query->edns_size : NS_PACKETSZ;

    flags = (flags & ~(unsigned)DNS_RECURSION_DESIRED) | recursion_flag(query);
    if (udp && length > room)
        return put_message(answer, query->id, flags | DNS_TRUNCATED, query->question,
                           query->question_length, query->edns_size > 0);
    put_16(put_16(answer, query->id), flags);
    memcpy(answer + NS_HFIXEDSZ, query->question, query->question_length);
    return length;
}
