/* Judges a DNS query, and answers it from the system's resolvers if a rule permits its name. */
#include "supervisor/network/lookup.h"

#include <resolv.h>
#include <sys/queue.h>
#include <sys/utsname.h>

#include "base/array.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/network/parser.h"
#include "supervisor/network/proxy.h"
#include "supervisor/network/redirect.h"
#include "supervisor/network/upstream.h"

struct lookup {
    LIST_ENTRY(lookup) link;
    bool listed;
    struct gate *gate;
    const struct connection *from;
    struct connection_record logged;
    struct __res_state resolver;
    struct dns_query query;
    struct buffer short_names; /* the query's, less each search domain that it ends in */
    bool expanded;             /* it is permitted as the first of those */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, lookup) under_way;
static bool stopped;
static atomic_uint abandoned;

static struct contact contact_for(const struct gate *gate, const char *name)
{
    return (struct contact){.endpoint = {.type = ENDPOINT_NAME, .port = -1, .name = name},
                            .proxy = proxy_has_name(gate->proxies, name)};
}

static bool is_this_machine(const char *name)
{
    struct utsname system;

    return text_equal(name, "localhost") ||
           (uname(&system) == 0 && strcasecmp(name, system.nodename) == 0);
}

/* Refused a name, a resolver tries it with each search domain. One "no" answers them all. */
static bool repeats_denial(const struct lookup *lookup)
{
    FOR_EACH_STRING(name, &lookup->short_names)
        if (denials_include(kind_name(KIND_CONNECT), name))
            return true;
    return false;
}

static int permit(struct lookup *lookup)
{
    struct inquiry *inquiry = &lookup->logged.inquiry;
    const char *name = lookup->query.name, *short_name = buffer_text(&lookup->short_names);
    struct contact contact = contact_for(lookup->gate, name);
    struct contact other = contact_for(lookup->gate, short_name);
    struct ruling ruling = gate_preview(inquiry, &contact);
    AUTO_BUFFER struct buffer known = {0};

    if (dns_ends_in_number(name))
        return gate_refuse(inquiry, EACCES, RULE_REFUSED, "a host name cannot end in a number");
    if (ruling.verdict == VERDICT_ALLOW || !ruling.by_default) {
        inquiry->probing = ruling.verdict != VERDICT_ALLOW && repeats_denial(lookup);
        return gate_contact(inquiry, KIND_CONNECT, &contact);
    }

    /* The reverse of an address that the run was given carries nothing out. */
    if (dns_reverse_address(name, &other.endpoint.address)) {
        if (lookup->query.type == ns_t_ptr &&
            host_names_of(lookup->gate->host_names, &other.endpoint.address, &known))
            return gate_grant(inquiry, RULE_METADATA);
        inquiry->probing = true;
    } else if (lookup->query.type == ns_t_soa && text_equal(name, "local")) {
        /* Before each name in it, nss-mdns asks whether DNS has this zone. */
        inquiry->probing = true;
    } else if (*short_name && !strchr(short_name, '.') && !is_this_machine(short_name)) {
        ruling = gate_preview(inquiry, &other);
        lookup->expanded = ruling.verdict == VERDICT_ALLOW;
        if (lookup->expanded)
            return gate_grant(inquiry, ruling.rule);
    } else {
        /* A resolver tries the name as it was typed too, and that is the one to speak of. */
        inquiry->probing = *short_name || is_this_machine(name);
    }
    return gate_contact(inquiry, KIND_CONNECT, &contact);
}

static void note_address(struct lookup *lookup, const struct in6_addr *address,
                         struct buffer *answers)
{
    char text[INET6_ADDRSTRLEN];

    host_names_add(lookup->gate->host_names, address, lookup->query.name,
                   label_rank(lookup->from->label));
    if (lookup->expanded)
        host_names_add(lookup->gate->host_names, address, lookup->short_names.data,
                       label_rank(lookup->from->label));
    address_format(address, text);
    string_list_add(answers, text);
}

static const char *rcode_name(int rcode)
{
    static const char *const names[] = {"NOERROR",  "FORMERR", "SERVFAIL",
                                        "NXDOMAIN", "NOTIMP",  "REFUSED"};

    return (size_t)rcode < COUNT_OF(names) ? names[rcode] : "other";
}

/* False if the run has ended. */
static bool enlist(struct lookup *lookup)
{
    HOLD(&lock);

    lookup->listed = !stopped;
    if (lookup->listed)
        LIST_INSERT_HEAD(&under_way, lookup, link);
    return lookup->listed;
}

/* False if the end of the run has recorded it already. */
static bool delist(struct lookup *lookup)
{
    HOLD(&lock);

    if (lookup->listed)
        LIST_REMOVE(lookup, link);
    else
        abandoned--;
    return lookup->listed;
}

static size_t refuse(struct lookup *lookup, int rcode, int result, uint8_t *message)
{
    lookup->logged.inquiry.record.rcode = rcode_name(rcode);
    return connection_record_end(&lookup->logged, result) < 0
               ? 0
               : dns_build_refusal(&lookup->query, rcode, message);
}

/* This is a record of its own, since a query that has gone out is recorded as allowed. */
static int record_helper_failure(const struct lookup *lookup, const char *host,
                                 const struct error *error)
{
    struct connection_record logged;

    connection_record_begin(&logged, lookup->gate, lookup->from, "dns");
    logged.inquiry.record.host = host;
    logged.inquiry.record.rcode = rcode_name(ns_r_servfail);
    return connection_record_end(&logged,
                                 gate_refuse(&logged.inquiry, EIO, RULE_REFUSED, error->text));
}

static int record_answer(struct lookup *lookup, int rcode, const struct buffer *addresses)
{
    struct record *record = &lookup->logged.inquiry.record;
    AUTO_BUFFER struct buffer answers = {0};

    for (size_t at = 0; at < addresses->length; at += sizeof(struct in6_addr))
        note_address(lookup, (const void *)(addresses->data + at), &answers);
    record->answers = &answers;
    record->rcode = rcode_name(rcode < 0 ? ns_r_servfail : rcode);
    return connection_record_end(&lookup->logged, rcode < 0 ? rcode : 0);
}

static size_t ask_upstream(struct lookup *lookup, uint8_t *message)
{
    const struct dns_query *query = &lookup->query;
    AUTO_BUFFER struct buffer addresses = {0};
    struct upstream_answer answer = {message, .addresses = &addresses};
    struct error error;

    if (!enlist(lookup))
        return refuse(lookup, ns_r_servfail, -ECANCELED, message);
    int rcode = upstream_ask(&lookup->resolver, query, &answer, &error);
    if (!delist(lookup) || record_answer(lookup, rcode, &addresses) < 0 ||
        (rcode == -EIO && record_helper_failure(lookup, query->name, &error) < 0))
        return 0;
    return rcode < 0 ? dns_build_refusal(query, ns_r_servfail, message)
                     : dns_adapt_answer(query, message, answer.length, lookup->from->datagram);
}

/* The made-up address is IPv4, so any other type of record just does not exist. */
static size_t answer_rewritten(struct lookup *lookup, uint8_t *message)
{
    struct inquiry *inquiry = &lookup->logged.inquiry;
    struct dns_query plain = lookup->query;
    AUTO_BUFFER struct buffer answers = {0};
    /* The question's name, type A, class IN, a minute to live, four bytes. */
    static const uint8_t start[] = {0xc0, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, 60, 0, 4};

    plain.edns_size = 0;
    size_t length = dns_build_refusal(&plain, ns_r_noerror, message);
    inquiry->record.host = lookup->query.name;
    inquiry->record.answers = &answers;
    if (plain.type == ns_t_a) {
        struct in6_addr address = redirect_make_up(lookup->gate, plain.name);

        note_address(lookup, &address, &answers);
        message[7] = 1; /* the number of answers */
        memcpy(mempcpy(message + length, start, sizeof start), &address.s6_addr32[3], 4);
        length += sizeof start + 4;
    }
    inquiry->record.rcode = rcode_name(ns_r_noerror);
    return connection_record_end(&lookup->logged, 0) < 0 ? 0 : length;
}

/* A rewritten name must not leave with a search domain added, nor its address in reverse. */
static bool betrays_rewrite(struct lookup *lookup)
{
    struct inquiry *inquiry = &lookup->logged.inquiry;
    struct in6_addr address;

    if (dns_reverse_address(lookup->query.name, &address))
        inquiry->rewritten_by = redirect_made_up(inquiry->gate, &address);
    FOR_EACH_STRING(name, &lookup->short_names)
        if (!inquiry->rewritten_by)
            inquiry->rewritten_by = redirect_rule(inquiry->gate, name);
    return inquiry->rewritten_by;
}

size_t lookup_answer(struct gate *gate, const struct connection *from, uint8_t *message,
                     size_t length)
{
    struct lookup lookup = {.gate = gate, .from = from};
    struct inquiry *inquiry = &lookup.logged.inquiry;
    struct error error;

    if (parser_read_query(message, length, &lookup.query, &error) < 0)
        return record_helper_failure(&lookup, NULL, &error) < 0 ? 0
                                                                : dns_fail_unread(message, length);
    connection_record_begin(&lookup.logged, gate, from, "dns");
    if (lookup.query.question_length == 0)
        return refuse(&lookup, ns_r_formerr,
                      gate_refuse(inquiry, EBADMSG, RULE_REFUSED, "it is not a plain DNS query"),
                      message);
    inquiry->record.type = dns_type_name(lookup.query.type);
    inquiry->rewritten_by = redirect_rule(gate, lookup.query.name);
    if (inquiry->rewritten_by)
        return answer_rewritten(&lookup, message);
    if (res_ninit(&lookup.resolver) < 0)
        return refuse(&lookup, ns_r_servfail, -EIO, message);
    host_names_shorten(lookup.query.name, &lookup.short_names);

    /* "No such name" is the one refusal after which every resolver goes on with its search list. */
    bool withheld = betrays_rewrite(&lookup);
    int result = withheld ? 0 : permit(&lookup);
    inquiry->record.host = lookup.query.name;
    length = withheld || result < 0 ? refuse(&lookup, ns_r_nxdomain, result, message)
                                    : ask_upstream(&lookup, message);
    res_nclose(&lookup.resolver);
    buffer_free(&lookup.short_names);
    return length;
}

void lookups_stop(void)
{
    HOLD(&lock);

    stopped = true;
    for (struct lookup *lookup; (lookup = LIST_FIRST(&under_way));) {
        LIST_REMOVE(lookup, link);
        lookup->listed = false;
        abandoned++;
        connection_record_end(&lookup->logged, -ECANCELED);
    }
}

unsigned lookups_abandoned(void)
{
    return abandoned;
}
