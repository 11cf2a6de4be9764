/* What the supervisor takes from the network helper: a sound reply, and none with one lie in it. */
#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <criterion/criterion.h>
#include <errno.h>

#include "helpers/message.h"
#include "supervisor/network/parser_checks.h"

#define QUESTION "\4good\4test\0\0\1\0\1"

static const char query_bytes[] = "id\1\0\0\1\0\0\0\0\0\0" QUESTION;
static const char answer_bytes[] =
    "id\201\200\0\1\0\1\0\0\0\0" QUESTION "\300\14\0\1\0\1\0\0\0\74\0\4\300\0\2\12";
static const char request_bytes[] = "CONNECT good.test:443 HTTP/1.1\r\n\r\n";

static struct buffer reply;

static void free_reply(void)
{
    buffer_free(&reply);
}

TestSuite(parser_checks, .fini = free_reply);

static const struct buffer *real_reply(const char *kind, const char *bytes, size_t length)
{
    AUTO_BUFFER struct buffer job = {0};

    message_add_text(&job, kind);
    message_add(&job, bytes, length);
    message_add(&job, answer_bytes, sizeof answer_bytes - 1);
    buffer_truncate(&reply, 0);
    net_helper_work(&job, &reply);
    return &reply;
}

static struct buffer *forged(const void *bytes, size_t length)
{
    buffer_truncate(&reply, 0);
    message_add(&reply, bytes, length);
    return &reply;
}

/* Changes `lie`, a copy of `sound`, and expects the function `takes` to refuse it. */
#define EXPECT_REFUSED(takes, change)           \
    do {                                        \
        __typeof__(sound) lie = sound;          \
        change;                                 \
        cr_expect(!takes(&lie), "%s", #change); \
    } while (0)

static struct dns_query real_query(void)
{
    struct dns_query query;

    cr_assert(
        parser_check_query(real_reply(JOB_DNS_QUERY, query_bytes, sizeof query_bytes - 1), &query));
    return query;
}

static bool takes_query(const struct dns_query *query)
{
    return parser_check_query(forged(query, sizeof *query), &(struct dns_query){0});
}

Test(parser_checks, a_query_has_one_spelling_and_a_length_to_match)
{
    struct dns_query sound = real_query();

    cr_expect_str_eq(sound.name, "good.test");
    cr_expect(takes_query(&sound));
    for (const char *byte = "G.\n*\377"; *byte; byte++)
        EXPECT_REFUSED(takes_query, lie.name[0] = *byte);
    EXPECT_REFUSED(takes_query, lie.name[3] = '.');
    EXPECT_REFUSED(takes_query, lie.name[8] = '.');
    EXPECT_REFUSED(takes_query, memset(lie.name, 'a', sizeof lie.name));
    EXPECT_REFUSED(takes_query, (memset(lie.name, 'a', 64), lie.question_length = 70));
    EXPECT_REFUSED(takes_query, lie.question_length = SIZE_MAX);
    EXPECT_REFUSED(takes_query, lie.question_length = 0);
    EXPECT_REFUSED(takes_query, lie.edns_size = 1);
    EXPECT_REFUSED(takes_query, memset(&lie.recursion, 2, 1));
}

Test(parser_checks, a_reply_has_its_fields_and_no_more)
{
    bool yes = true, granted = false;

    cr_expect(parser_check_tunnel_reply(forged(&yes, 1), &granted) && granted);
    message_add_text(&reply, "more");
    cr_expect(!parser_check_tunnel_reply(&reply, &granted));
    cr_expect(!parser_check_tunnel_reply(forged("\2", 1), &granted));
    cr_expect(!parser_check_tunnel_reply(forged("\1\1", 2), &granted));
    cr_expect(!parser_check_tunnel_reply(forged("", 0), &granted));
    cr_expect(!parser_check_tunnel_reply(&(struct buffer){0}, &granted));
}

struct said_of_answer {
    struct answer_reading reading;
    struct in6_addr addresses[2];
    size_t size, answer_length;
};

static bool takes_answer(const struct said_of_answer *said)
{
    AUTO_BUFFER struct buffer addresses = {0};
    struct dns_query query = real_query();

    message_add(forged(&said->reading, sizeof said->reading), said->addresses, said->size);
    return parser_check_answer(&reply, &query, (const uint8_t *)answer_bytes, said->answer_length,
                               &(struct answer_reading){0}, &addresses);
}

Test(parser_checks, an_address_must_be_one_that_the_resolver_sent)
{
    struct said_of_answer sound = {
        {ANSWER_FINAL, ns_r_noerror}, .size = 16, .answer_length = sizeof answer_bytes - 1};

    inet_pton(AF_INET6, "::ffff:192.0.2.10", &sound.addresses[0]);
    cr_expect(takes_answer(&sound));
    EXPECT_REFUSED(takes_answer, lie.addresses[0].s6_addr[15]++);
    EXPECT_REFUSED(takes_answer, memcpy(lie.addresses[0].s6_addr + 12, "good", 4));
    EXPECT_REFUSED(takes_answer, (lie.addresses[1] = lie.addresses[0], lie.size = 32));
    EXPECT_REFUSED(takes_answer, lie.size = 15);
    EXPECT_REFUSED(takes_answer, lie.reading.rcode = ns_r_nxdomain);
    EXPECT_REFUSED(takes_answer, lie.reading.rcode = -EBADMSG);
    EXPECT_REFUSED(takes_answer, (lie.size = 0, lie.reading.rcode = -EIO));
    EXPECT_REFUSED(takes_answer, (lie.size = 0, lie.reading.rcode = 16));
    EXPECT_REFUSED(takes_answer, (lie.size = 0, lie.answer_length = NS_HFIXEDSZ));
    EXPECT_REFUSED(takes_answer, lie.reading.use++);
}

static bool takes_first(const struct first_reading *reading)
{
    return parser_check_first_message(forged(reading, sizeof *reading), strlen(request_bytes),
                                      &(struct first_reading){0});
}

Test(parser_checks, a_first_message_names_one_host_and_stays_within_its_bytes)
{
    size_t length = strlen(request_bytes);
    struct first_reading sound;

    cr_assert(parser_check_first_message(real_reply(JOB_FIRST_MESSAGE, request_bytes, length),
                                         length, &sound));
    cr_expect_str_eq(sound.message.host, "good.test");
    cr_expect(takes_first(&sound));
    for (const char *const *host =
             (const char *const[]){"", "Good.test", "good.test.", "a b", "127.1", "0x7f000001",
                                   "0:0::1", "[::1]", "a:80", NULL};
         *host; host++)
        EXPECT_REFUSED(takes_first, memcpy(lie.message.host, *host, strlen(*host) + 1));
    EXPECT_REFUSED(takes_first, memset(lie.message.host, 'a', sizeof lie.message.host));
    EXPECT_REFUSED(takes_first, lie.message.length++);
    EXPECT_REFUSED(takes_first, lie.message.length = 0);
    EXPECT_REFUSED(takes_first, lie.message.body = -2);
    EXPECT_REFUSED(takes_first, lie.message.port = 65536);
    EXPECT_REFUSED(takes_first, lie.message.port = -1);
    EXPECT_REFUSED(takes_first, lie.result = FIRST_MESSAGE_OTHER);
    EXPECT_REFUSED(takes_first, lie.result++);
    EXPECT_REFUSED(takes_first, memset(&lie.message.tls, 2, 1));

    struct first_reading waiting = {FIRST_MESSAGE_INCOMPLETE, .message.port = -1};
    cr_expect(takes_first(&waiting));
    cr_expect(!parser_check_first_message(&reply, LONGEST_FIRST_MESSAGE, &sound));
}
