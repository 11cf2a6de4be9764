/* The network helper's jobs. */
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/net/dns.h"
#include "helpers/net/first_message.h"

static const uint8_t *bytes_of(struct field field)
{
    return (const uint8_t *)field.data;
}

static void read_query(struct field message, struct buffer *reply)
{
    struct dns_query query;

    dns_parse_query(bytes_of(message), message.length, &query);
    message_add(reply, &query, sizeof query);
}

static void add_address(const struct in6_addr *address, void *addresses)
{
    buffer_add(addresses, address, sizeof *address);
}

static void read_answer(struct field request, struct field answer, struct buffer *reply)
{
    AUTO_BUFFER struct buffer addresses = {0};
    struct dns_query query;

    dns_parse_query(bytes_of(request), request.length, &query);

    struct answer_reading reading = {
        dns_answer_use(&query, bytes_of(answer), answer.length),
        dns_read_answer(&query, bytes_of(answer), answer.length, add_address, &addresses)};
    message_add(reply, &reading, sizeof reading);
    message_add(reply, buffer_text(&addresses), addresses.length);
}

static void read_first_message(struct field sent, struct buffer *reply)
{
    struct first_reading reading = {0};

    reading.result = first_message_read(bytes_of(sent), sent.length, &reading.message);
    reading.has_line =
        reading.result == FIRST_MESSAGE_INCOMPLETE && memchr(sent.data, '\n', sent.length);
    message_add(reply, &reading, sizeof reading);
}

static void read_tunnel_reply(struct field received, struct buffer *reply)
{
    bool granted = first_message_grants_tunnel(bytes_of(received), received.length);

    message_add(reply, &granted, sizeof granted);
}

void net_helper_work(const struct buffer *job, struct buffer *reply)
{
    struct field kind, first, second;
    size_t at = 0;

    if (!message_next(job, &at, &kind) || !message_next(job, &at, &first))
        return;
    if (text_equal(kind.data, JOB_FIRST_MESSAGE))
        read_first_message(first, reply);
    else if (text_equal(kind.data, JOB_DNS_QUERY))
        read_query(first, reply);
    else if (text_equal(kind.data, JOB_DNS_ANSWER) && message_next(job, &at, &second))
        read_answer(first, second, reply);
    else if (text_equal(kind.data, JOB_TUNNEL_REPLY))
        read_tunnel_reply(first, reply);
}
