/*
 * Fuzzes DNS messages. Each input is tried as a query, as a reverse name, and as the answer to the
 * question that it holds itself.
 */
#include <arpa/nameser.h>
#include <resolv.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/net/dns.h"
#include "supervisor/network/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void count_address(const struct in6_addr *address, void *count)
{
    (void)address;
    ++*(size_t *)count;
}

/* The name that is judged must be the one that goes out, by the C library's reading too. */
static void check_query(const uint8_t *bytes, size_t length)
{
    struct dns_query query;
    struct dns_query rebuilt;
    uint8_t out[DNS_QUERY_SIZE];
    char name[NS_MAXDNAME];
    size_t count = 0;

    int result = dns_parse_query(bytes, length, &query);
    size_t size = dns_build_refusal(&query, ns_r_nxdomain, out);
    if (result < 0) {
        require(query.question_length == 0 && size == NS_HFIXEDSZ);
        return;
    }
    require(dns_read_answer(&query, out, size, count_address, &count) == ns_r_nxdomain);

    size = dns_build_query(&query, 1, out);
    require(dns_parse_query(out, size, &rebuilt) == 0);
    require(text_equal(rebuilt.name, query.name) && rebuilt.type == query.type);
    require(dn_expand(out, out + size, out + NS_HFIXEDSZ, name, sizeof(name)) > 0);
    require(text_equal(name, query.name) && *dns_type_name(query.type));
}

static bool query_behind(const uint8_t *answer, size_t length, struct dns_query *query)
{
    uint8_t message[DNS_QUERY_SIZE] = {[5] = 1};
    int name = length > NS_HFIXEDSZ ? dn_skipname(answer + NS_HFIXEDSZ, answer + length) : -1;
    size_t size = NS_HFIXEDSZ + (size_t)name + NS_QFIXEDSZ;

    if (name < 0 || size > length || size > sizeof(message))
        return false;
    memcpy(message + NS_HFIXEDSZ, answer + NS_HFIXEDSZ, size - NS_HFIXEDSZ);
    return dns_parse_query(message, size, query) == 0;
}

static void check_answer(const struct dns_query *query, const uint8_t *bytes, size_t length)
{
    size_t count = 0;
    int rcode = dns_read_answer(query, bytes, length, count_address, &count);

    require(rcode == ns_r_noerror || count == 0);
    if (rcode < 0)
        return;

    AUTO_FREE uint8_t *reply = memcpy(must_allocate(length, 1), bytes, length);
    size_t size = dns_adapt_answer(query, reply, length, true);
    require(size <= length && size <= NS_PACKETSZ);
    if (size < length) {
        count = 0;
        require(dns_read_answer(query, reply, size, count_address, &count) == rcode && count == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_FREE char *text = must_copy_bytes(bytes, length);
    struct dns_query query = {.question = {0, 0, ns_t_a, 0, ns_c_in}, .question_length = 5};
    struct in6_addr address;

    check_query(bytes, length);
    check_answer(&query, bytes, length);
    if (query_behind(bytes, length, &query))
        check_answer(&query, bytes, length);
    if (dns_reverse_address(text, &address))
        require(text_equal(strrchr(text, '.'), ".arpa"));
    return 0;
}
