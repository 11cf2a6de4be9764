/* DNS messages as bytes. Nothing here opens a socket. */
#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <criterion/criterion.h>

#include "base/array.h"
#include "base/buffer.h"
#include "helpers/net/dns.h"
#include "supervisor/network/dns.h"

/* Escapes are octal: a hex one would swallow the letters after it. */
#define BYTES(literal)                                  \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }
#define HEADER(flags, answers, additionals) "id" flags "\0\1\0" answers "\0\0\0" additionals
#define ASKING(additionals) HEADER("\1\0", "\0", additionals)
#define ANSWER(answers) "up\201\200\0\1\0" answers "\0\0\0\0" QUESTION_SENT
#define IN_A "\0\1\0\1"
#define QUESTION "\3WwW\4TeSt\0" IN_A
#define QUESTION_SENT "\3www\4test\0" IN_A
#define OPT(size) "\0\0\51" size "\0\0\0\0\0\0"
#define OWN_OPT OPT("\4\320")

#define ASKED "\300\14"
#define RECORD(owner, type, length, data) owner "\0" type "\0\1\0\0\0\1\0" length data
#define A(owner, last) RECORD(owner, "\1", "\4", "\300\0\2" last)
#define AAAA(owner) RECORD(owner, "\34", "\20", "\40\1\15\270\0\0\0\0\0\0\0\0\0\0\0\1")
#define CNAME(owner, letter) RECORD(owner, "\5", "\3", NAME(letter))
#define NAME(letter) "\1" letter "\0"

struct bytes {
    const uint8_t *at;
    size_t length;
};

static struct dns_query parsed(struct bytes message)
{
    struct dns_query query;

    cr_assert_eq(dns_parse_query(message.at, message.length, &query), 0);
    return query;
}

static struct dns_query plain_query(void)
{
    return parsed((struct bytes)BYTES(ASKING("\0") QUESTION));
}

static void expect_bytes(const uint8_t *actual, size_t length, struct bytes wanted)
{
    cr_assert_eq(length, wanted.length);
    cr_expect_arr_eq(actual, wanted.at, length);
}

static void list_address(const struct in6_addr *address, void *list)
{
    char text[INET6_ADDRSTRLEN];

    buffer_format(list, "%s ", inet_ntop(AF_INET6, address, text, sizeof(text)));
}

static void expect_answer(struct bytes answer, int result, const char *addresses)
{
    AUTO_BUFFER struct buffer list = {0};
    struct dns_query query = plain_query();

    cr_expect_eq(dns_read_answer(&query, answer.at, answer.length, list_address, &list), result,
                 "an answer of %zu bytes", answer.length);
    cr_expect_str_eq(buffer_text(&list), addresses);
}

/* Parses a query whose name is `length` characters long, in labels of `label`. */
static int parse_long_name(size_t length, size_t label, struct dns_query *query)
{
    uint8_t message[512] = ASKING("\0");
    uint8_t *name = message + NS_HFIXEDSZ;

    memset(name, 'a', length + 1);
    for (size_t at = 0; at < length; at += label + 1)
        name[at] = (uint8_t)(length - at < label ? length - at : label);
    memcpy(name + length + 1, "\0" IN_A, sizeof("\0" IN_A));
    return dns_parse_query(message, NS_HFIXEDSZ + length + 2 + NS_QFIXEDSZ, query);
}

Test(network_dns, a_query_gives_its_name_in_lower_case)
{
    struct dns_query query = plain_query();

    cr_expect_str_eq(query.name, "www.test");
    cr_expect(query.id == ('i' << 8 | 'd') && query.type == ns_t_a && query.recursion);
    cr_expect_eq(query.edns_size, 0);
    cr_expect_str_eq(parsed((struct bytes)BYTES(ASKING("\0") "\0" IN_A)).name, "");
}

Test(network_dns, an_edns_size_is_never_below_the_classic_one)
{
    cr_expect_eq(parsed((struct bytes)BYTES(ASKING("\1") QUESTION OPT("\20\0"))).edns_size, 4096);
    cr_expect_eq(parsed((struct bytes)BYTES(ASKING("\1") QUESTION OPT("\0\0"))).edns_size, 512);
}

Test(network_dns, anything_but_a_plain_query_is_refused_with_its_id)
{
    static const struct bytes cases[] = {
        BYTES(HEADER("\201\0", "\0", "\0") QUESTION), /* a response */
        BYTES(HEADER("\50\0", "\0", "\0") QUESTION),  /* an update */
        BYTES(HEADER("\1\0", "\1", "\0") QUESTION A(ASKED, "\1")),
        BYTES("id\1\0\0\2\0\0\0\0\0\0" QUESTION QUESTION),
        BYTES(ASKING("\0") "\3a.b\0" IN_A),
        BYTES(ASKING("\0") "\3a\0b\0" IN_A),
        BYTES(ASKING("\0") "\3a\351b\0" IN_A),
        BYTES(ASKING("\0") "\1a" ASKED IN_A),
        BYTES(ASKING("\0") "\1a\0\0\20\0\3"), /* class CHAOS */
        BYTES(ASKING("\0") QUESTION "more"),
        BYTES(ASKING("\1") QUESTION A("\0", "\1")),
        BYTES(ASKING("\1") QUESTION "\1a" OWN_OPT),
        BYTES(ASKING("\1") QUESTION "\0\0\51\4\0\0\1\0\0\0\0"), /* EDNS version 1 */
        BYTES(ASKING("\2") QUESTION OWN_OPT OWN_OPT),
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct dns_query query;

        cr_expect_eq(dns_parse_query(cases[i].at, cases[i].length, &query), -EBADMSG, "%zu", i);
        cr_expect(query.id == ('i' << 8 | 'd') && query.question_length == 0 && !query.name[0]);
    }
}

Test(network_dns, a_message_cut_anywhere_is_refused)
{
    struct bytes whole = BYTES(ASKING("\1") QUESTION OWN_OPT);
    struct bytes answer = BYTES(ANSWER("\2") A(ASKED, "\1") A(ASKED, "\2"));
    struct dns_query query;

    while (whole.length-- > 0)
        cr_expect_eq(dns_parse_query(whole.at, whole.length, &query), -EBADMSG);
    while (answer.length-- > 0)
        expect_answer(answer, -EBADMSG, "");
}

Test(network_dns, names_and_labels_have_their_limits)
{
    struct dns_query query;
    uint8_t out[DNS_QUERY_SIZE];

    cr_expect_eq(parse_long_name(64, 64, &query), -EBADMSG);
    cr_expect_eq(parse_long_name(254, 63, &query), -EBADMSG);
    cr_assert_eq(parse_long_name(253, 63, &query), 0);
    cr_expect_eq(strlen(query.name), 253);
    cr_expect_eq(dns_build_query(&query, 1, out), NS_HFIXEDSZ + sizeof(query.question));
}

Test(network_dns, no_id_case_flag_or_option_of_the_program_goes_upstream)
{
    struct dns_query query = parsed((struct bytes)BYTES(HEADER("\0\60", "\0", "\1") QUESTION
                                                        "\0\0\51sz\0\0fl\0\12\0\12\0\6secret"));
    uint8_t out[DNS_QUERY_SIZE];

    expect_bytes(out, dns_build_query(&query, 'u' << 8 | 'p', out),
                 (struct bytes)BYTES("up\1\0\0\1\0\0\0\0\0\1" QUESTION_SENT OWN_OPT));
}

Test(network_dns, a_refusal_repeats_the_question_if_there_was_one)
{
    struct dns_query query = plain_query();
    uint8_t out[DNS_QUERY_SIZE];

    expect_bytes(out, dns_build_refusal(&query, ns_r_nxdomain, out),
                 (struct bytes)BYTES(HEADER("\201\203", "\0", "\0") QUESTION));
    cr_assert_eq(dns_parse_query((const uint8_t *)"id", 2, &query), -EBADMSG);
    expect_bytes(out, dns_build_refusal(&query, ns_r_formerr, out),
                 (struct bytes)BYTES("id\200\201\0\0\0\0\0\0\0\0"));
}

Test(network_dns, an_answer_gives_both_kinds_of_address)
{
    expect_answer((struct bytes)BYTES(ANSWER("\2") A(ASKED, "\1") AAAA("\3WWW\4test\0")), 0,
                  "::ffff:192.0.2.1 2001:db8::1 ");
}

Test(network_dns, a_chain_of_aliases_is_followed_in_any_order)
{
    expect_answer((struct bytes)BYTES(ANSWER("\3") A(NAME("c"), "\1") CNAME(NAME("B"), "c")
                                          CNAME(ASKED, "b")),
                  0, "::ffff:192.0.2.1 ");
}

Test(network_dns, addresses_of_other_names_classes_and_sections_are_passed_over)
{
    static const struct bytes cases[] = {
        BYTES(ANSWER("\1") A(NAME("b"), "\1")),
        BYTES(ANSWER("\2") CNAME(NAME("b"), "c") A(NAME("c"), "\1")),
        BYTES(ANSWER("\1") A("\10www.test\0", "\1")),
        BYTES(ANSWER("\1") ASKED "\0\1\0\3\0\0\0\1\0\2ch"),
        BYTES(HEADER("\201\200", "\0", "\1") QUESTION A(ASKED, "\1")),
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_answer(cases[i], 0, "");
}

Test(network_dns, an_error_or_a_truncated_record_gives_no_address)
{
    expect_answer((struct bytes)BYTES(HEADER("\201\203", "\1", "\0") QUESTION A(ASKED, "\1")),
                  ns_r_nxdomain, "");
    expect_answer((struct bytes)BYTES(HEADER("\203\200", "\2", "\0") QUESTION A(ASKED, "\1") ASKED),
                  0, "");
}

Test(network_dns, a_bad_answer_gives_not_even_its_good_addresses)
{
    static const struct bytes cases[] = {
        BYTES(HEADER("\1\0", "\1", "\0") QUESTION A(ASKED, "\1")),
        BYTES(HEADER("\201\200", "\1", "\0") "\3www\4evil\0" IN_A A(ASKED, "\1")),
        BYTES(HEADER("\201\200", "\1", "\0") "\3www\4test\0\0\34\0\1" A(ASKED, "\1")),
        BYTES(ANSWER("\2") A(ASKED, "\1") RECORD(ASKED, "\1", "\5", "12345")),
        BYTES(ANSWER("\2") A(ASKED, "\1") RECORD(ASKED, "\34", "\4", "1234")),
        BYTES(ANSWER("\2") A(ASKED, "\1") RECORD(ASKED, "\5", "\2", NAME("b"))),
        BYTES(ANSWER("\2") A(ASKED, "\1") A("\300\52", "\2")), /* points at itself */
        BYTES(ANSWER("\2") A(ASKED, "\1") A("\377\377", "\2")),
        BYTES(ANSWER("\3") A(ASKED, "\1") CNAME(ASKED, "b") CNAME(NAME("b"), "b")),
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_answer(cases[i], -EBADMSG, "");
}

Test(network_dns, an_answer_holds_at_most_32_aliases)
{
    for (uint8_t count = 32; count <= 33; count++) {
        uint8_t answer[1024] = ANSWER("\0") CNAME(ASKED, "\1");
        uint8_t *end = answer + sizeof(ANSWER("\0") CNAME(ASKED, "\1")) - 1;
        uint8_t link[] = CNAME(NAME("?"), "?");

        answer[7] = count;
        for (uint8_t i = 1; i < count; i++) {
            link[1] = i;
            link[sizeof(link) - 3] = (uint8_t)(i + 1);
            end = mempcpy(end, link, sizeof(link) - 1);
        }
        expect_answer((struct bytes){answer, (size_t)(end - answer)}, count == 32 ? 0 : -EBADMSG,
                      "");
    }
}

Test(network_dns, a_reply_takes_the_id_and_the_spelling_of_the_program)
{
    struct dns_query query = plain_query();
    uint8_t answer[] = ANSWER("\1") A(ASKED, "\1");

    expect_bytes(answer, dns_adapt_answer(&query, answer, sizeof(answer) - 1, true),
                 (struct bytes)BYTES(HEADER("\201\200", "\1", "\0") QUESTION A(ASKED, "\1")));
}

Test(network_dns, a_reply_too_long_for_udp_is_cut_to_its_question)
{
    struct dns_query plain = plain_query();
    struct dns_query edns = parsed((struct bytes)BYTES(ASKING("\1") QUESTION OPT("\4\0")));
    uint8_t answer[1025] = ANSWER("\1");

    cr_expect_eq(dns_adapt_answer(&plain, answer, 1025, false), 1025);
    cr_expect_eq(dns_adapt_answer(&plain, answer, 512, true), 512);
    cr_expect_eq(dns_adapt_answer(&edns, answer, 1024, true), 1024);
    expect_bytes(answer, dns_adapt_answer(&plain, answer, 513, true),
                 (struct bytes)BYTES(HEADER("\203\200", "\0", "\0") QUESTION));
    expect_bytes(answer, dns_adapt_answer(&edns, answer, 1025, true),
                 (struct bytes)BYTES(HEADER("\203\200", "\0", "\1") QUESTION OWN_OPT));
}

#define ZEROS "0.0.0.0.0.0.0.0.0.0.0."

Test(network_dns, only_the_reverse_of_a_whole_address_gives_one)
{
    static const char *const cases[][2] = {
        {"1.2.0.192.in-addr.arpa", "::ffff:192.0.2.1 "},
        {"f.1." ZEROS ZEROS "8.b.d.0.1.0.0.2.ip6.arpa", "2001:db8::1f "},
        {"1." ZEROS ZEROS "8.b.d.0.1.0.0.2.ip6.arpa", ""},
        {"g.1." ZEROS ZEROS "8.b.d.0.1.0.0.2.ip6.arpa", ""},
        {"f.1." ZEROS ZEROS "8.b.d.0.1.0.0.2.ip6.arpa.test", ""},
        {"2.0.192.in-addr.arpa", ""},
        {"01.2.0.192.in-addr.arpa", ""},
        {"256.2.0.192.in-addr.arpa", ""},
        {"secret.1.2.0.192.in-addr.arpa", ""},
        {"1.2.0.192.in-addr.arpa.test", ""},
        {"", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer list = {0};
        struct in6_addr address;

        if (dns_reverse_address(cases[i][0], &address))
            list_address(&address, &list);
        cr_expect_str_eq(buffer_text(&list), cases[i][1], "%s", cases[i][0]);
    }
}

Test(network_dns, every_type_has_a_name)
{
    cr_expect_str_eq(dns_type_name(ns_t_aaaa), "AAAA");
    cr_expect_str_eq(dns_type_name(0), "other");
    cr_expect_str_eq(dns_type_name(UINT16_MAX), "other");
}
