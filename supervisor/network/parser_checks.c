/* Checks the network helper's replies. */
#include "supervisor/network/parser_checks.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>

#include "base/text.h"
#include "helpers/message.h"

static bool take_struct(const struct buffer *reply, size_t *at, void *out, size_t size)
{
    struct field field;

    if (!message_next(reply, at, &field) || field.length != size)
        return false;
    memcpy(out, field.data, size);
    return true;
}

static bool take_whole(const struct buffer *reply, void *out, size_t size)
{
    size_t at = 0;

    return take_struct(reply, &at, out, size) && at == reply->length;
}

/* Any other byte would make a bool that is both true and false. */
static bool is_bool(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

/* Labels in lower case, with single dots between: the one spelling that rules are matched against.
 */
static bool is_name(const char *name)
{
    for (;;) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

        if (length == 0 || length > NS_MAXLABEL)
            return false;
        if (name[length] != '.')
            return !name[length];
        name += length + 1;
    }
}

bool parser_check_host(const char *host)
{
    int family = strchr(host, ':') ? AF_INET6 : AF_INET;
    char spelled[INET6_ADDRSTRLEN];
    struct in6_addr address;

    if (family == AF_INET && !dns_ends_in_number(host))
        return is_name(host);
    return inet_pton(family, host, &address) == 1 &&
           inet_ntop(family, &address, spelled, sizeof spelled) && text_equal(spelled, host);
}

bool parser_check_query(const struct buffer *reply, struct dns_query *out)
{
    if (!take_whole(reply, out, sizeof *out) || !is_bool(&out->recursion) ||
        !memchr(out->name, '\0', sizeof out->name))
        return false;
    if (out->question_length == 0)
        return !*out->name && out->edns_size == 0;

    /* On the wire each dot is a length, and there is one more at each end. The root is one byte. */
    size_t name_length = *out->name ? strlen(out->name) + 2 : 1;
    return (!*out->name || is_name(out->name)) &&
           out->question_length == name_length + NS_QFIXEDSZ &&
           (out->edns_size == 0 || out->edns_size >= NS_PACKETSZ);
}

/* An address opens the way to it, so the helper may only point out those that the resolver sent. */
static bool holds_each(const uint8_t *at, const uint8_t *end, const struct buffer *addresses)
{
    for (size_t i = 0; i < addresses->length; i += sizeof(struct in6_addr)) {
        const struct in6_addr *address = (const void *)(addresses->data + i);
        size_t size = IN6_IS_ADDR_V4MAPPED(address) ? NS_INADDRSZ : NS_IN6ADDRSZ;

        at = memmem(at, (size_t)(end - at), address->s6_addr + sizeof *address - size, size);
        if (!at)
            return false;
        at += size;
    }
    return true;
}

bool parser_check_answer(const struct buffer *reply, const struct dns_query *query,
                         const uint8_t *answer, size_t length, struct answer_reading *out,
                         struct buffer *addresses)
{
    size_t at = 0, records = NS_HFIXEDSZ + query->question_length;
    struct field found;

    if (!take_struct(reply, &at, out, sizeof *out) || !message_next(reply, &at, &found) ||
        at != reply->length || (unsigned)out->use > ANSWER_FINAL ||
        found.length % sizeof(struct in6_addr) || (found.length && out->rcode != ns_r_noerror))
        return false;
    buffer_truncate(addresses, 0);
    buffer_add(addresses, found.data, found.length);
    if (out->rcode == -EBADMSG)
        return true;
    return out->rcode >= 0 && out->rcode <= DNS_RCODE && length >= records &&
           holds_each(answer + records, answer + length, addresses);
}

bool parser_check_first_message(const struct buffer *reply, size_t length,
                                struct first_reading *out)
{
    const struct first_message *message = &out->message;

    if (!take_whole(reply, out, sizeof *out) || (unsigned)out->result > FIRST_MESSAGE_NAMED ||
        !is_bool(&out->has_line) || !is_bool(&message->tls) || !is_bool(&message->veiled) ||
        !is_bool(&message->tunnel) || !memchr(message->host, '\0', sizeof message->host) ||
        message->length > length || message->body < -1)
        return false;
    /* The relay has no room for more, so it would wait for ever. */
    if (out->result == FIRST_MESSAGE_INCOMPLETE && length >= LONGEST_FIRST_MESSAGE)
        return false;
    if (out->result != FIRST_MESSAGE_NAMED)
        return !*message->host && message->port == -1 && !message->tunnel;
    return parser_check_host(message->host) && (message->tls || message->length > 0) &&
           (message->port == -1 ? !message->tunnel
                                : message->port > 0 && message->port <= UINT16_MAX);
}

bool parser_check_tunnel_reply(const struct buffer *reply, bool *out)
{
    return take_whole(reply, out, sizeof *out) && is_bool(out);
}
