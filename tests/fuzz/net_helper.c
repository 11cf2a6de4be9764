/*
 * Fuzzes the supervisor's checks of the network helper. Whatever the real helper says of an input
 * must pass. Then the input is taken for a lying helper's reply, and what passes is put to use.
 */
#include <arpa/nameser.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/net/dns.h"
#include "supervisor/network/dns.h"
#include "supervisor/network/parser_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const struct dns_query asked = {.type = ns_t_a,
                                       .name = "a",
                                       .question = {1, 'a', 0, 0, ns_t_a, 0, ns_c_in},
                                       .question_length = 7};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static const struct buffer *work(const char *kind, const uint8_t *bytes, size_t length,
                                 struct buffer *reply)
{
    AUTO_BUFFER struct buffer job = {0};
    uint8_t request[DNS_QUERY_SIZE];

    message_add_text(&job, kind);
    if (text_equal(kind, JOB_DNS_ANSWER))
        message_add(&job, request, dns_build_query(&asked, 0, request));
    message_add(&job, bytes, length);
    buffer_truncate(reply, 0);
    net_helper_work(&job, reply);
    return reply;
}

static void check_real_replies(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer reply = {.limit = LONGEST_NET_REPLY};
    AUTO_BUFFER struct buffer addresses = {0};

    require(parser_check_query(work(JOB_DNS_QUERY, bytes, length, &reply), &(struct dns_query){0}));
    require(parser_check_answer(work(JOB_DNS_ANSWER, bytes, length, &reply), &asked, bytes, length,
                                &(struct answer_reading){0}, &addresses));
    require(parser_check_first_message(work(JOB_FIRST_MESSAGE, bytes, length, &reply), length,
                                       &(struct first_reading){0}));
    require(parser_check_tunnel_reply(work(JOB_TUNNEL_REPLY, bytes, length, &reply), &(bool){0}));
}

/* A first field of the right size, so that the fuzzer need not find it; and any rest as a second.
 */
static const struct buffer *forge(const uint8_t *bytes, size_t length, size_t size,
                                  struct buffer *reply)
{
    AUTO_FREE uint8_t *first = memcpy(must_allocate(size, 1), bytes, length < size ? length : size);

    buffer_truncate(reply, 0);
    message_add(reply, first, size);
    if (length > size)
        message_add(reply, bytes + size, length - size);
    return reply;
}

static void check_lies(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer reply = {0};
    AUTO_BUFFER struct buffer addresses = {0};
    struct dns_query query, sent;
    struct answer_reading answer;
    struct first_reading first;
    uint8_t out[DNS_QUERY_SIZE];

    if (parser_check_query(forge(bytes, length, sizeof query, &reply), &query)) {
        dns_build_refusal(&query, ns_r_nxdomain, out);
        require(dns_parse_query(out, dns_build_query(&query, 1, out), &sent) == 0);
        require(text_equal(sent.name, query.name));
    }
    if (parser_check_answer(forge(bytes, length, sizeof answer, &reply), &asked, bytes, length,
                            &answer, &addresses) &&
        answer.rcode >= 0) {
        AUTO_FREE uint8_t *copy = memcpy(must_allocate(length, 1), bytes, length);

        require(dns_adapt_answer(&asked, copy, length, true) <= length);
    }
    if (parser_check_first_message(forge(bytes, length, sizeof first, &reply), length, &first))
        require(!first.message
                     .host[strspn(first.message.host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (length <= DNS_MESSAGE_SIZE)
        check_real_replies(bytes, length);
    check_lies(bytes, length);
    return 0;
}
