/* Reads DNS messages (RFC 1035, and RFC 6891 for EDNS). */
#include "helpers/net/dns.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <errno.h>
#include <resolv.h>
#include <string.h>
#include <strings.h>

#include "helpers/net/cursor.h"

enum {
    EDNS_VERSION = 0x00ff0000, /* within the time to live of an OPT record */
    MOST_ALIASES = 32,
};

struct header {
    uint16_t id;
    uint16_t flags;
    uint16_t questions;
    uint16_t answers;
    uint16_t authorities;
    uint16_t additionals;
};

struct dns_record {
    const uint8_t *owner;
    uint32_t type;
    uint32_t class;
    uint32_t time_to_live;
    struct packet_cursor data;
};

/* An answer, and the CNAME records in it. Names are kept as places in the message. */
struct answer_section {
    struct packet_cursor message;
    struct alias {
        const uint8_t *owner;
        const uint8_t *target;
    } aliases[MOST_ALIASES];
    size_t alias_count;
};

/* The name that was asked about, and each that it leads to. */
struct chain {
    char names[MOST_ALIASES + 1][NS_MAXDNAME];
    size_t count;
};

static uint16_t take_16(struct packet_cursor *cursor)
{
    return (uint16_t)cursor_number(cursor, 2);
}

static struct header take_header(struct packet_cursor *cursor)
{
    struct header header;

    header.id = take_16(cursor);
    header.flags = take_16(cursor);
    header.questions = take_16(cursor);
    header.answers = take_16(cursor);
    header.authorities = take_16(cursor);
    header.additionals = take_16(cursor);
    return header;
}

static bool take_record(struct packet_cursor *cursor, struct dns_record *record)
{
    int name_length = dn_skipname(cursor->at, cursor->at + cursor->left);

    if (name_length < 0)
        return false;
    record->owner = cursor_take(cursor, (size_t)name_length).at;
    record->type = take_16(cursor);
    record->class = take_16(cursor);
    record->time_to_live = cursor_number(cursor, 4);
    record->data = cursor_vector(cursor, 2);
    return !cursor->failed;
}

/* A compression pointer reads as an overlong label: the first name has nothing to point at. */
static bool take_plain_name(struct packet_cursor *cursor, char name[DNS_NAME_SIZE])
{
    size_t length = 0;

    for (struct packet_cursor label; (label = cursor_vector(cursor, 1)).left > 0;) {
        if (length > 0)
            name[length++] = '.';
        if (label.left > NS_MAXLABEL || length + label.left >= DNS_NAME_SIZE)
            return false;
        for (size_t i = 0; i < label.left; i++) {
            if (!dns_is_label_byte(label.at[i]))
                return false;
            name[length++] = (char)tolower(label.at[i]);
        }
    }
    name[length] = '\0';
    return !cursor->failed;
}

static bool take_edns_size(struct packet_cursor *cursor, uint16_t *size)
{
    struct dns_record record;

    if (!take_record(cursor, &record) || record.owner[0] != 0 || record.type != ns_t_opt ||
        (record.time_to_live & EDNS_VERSION))
        return false;
    *size = (uint16_t)(record.class < NS_PACKETSZ ? NS_PACKETSZ : record.class);
    return true;
}

int dns_parse_query(const uint8_t *message, size_t length, struct dns_query *query)
{
    struct packet_cursor cursor = cursor_over(message, length);
    struct header header = take_header(&cursor);
    struct dns_query parsed = {.id = header.id, .recursion = header.flags & DNS_RECURSION_DESIRED};

    *query = parsed;
    if ((header.flags & (DNS_RESPONSE | DNS_OPCODE | DNS_TRUNCATED)) || header.questions != 1 ||
        header.answers != 0 || header.authorities != 0 || header.additionals > 1)
        return -EBADMSG;

    const uint8_t *question = cursor.at;
    if (!take_plain_name(&cursor, parsed.name))
        return -EBADMSG;
    parsed.type = take_16(&cursor);
    if (take_16(&cursor) != ns_c_in)
        return -EBADMSG;
    parsed.question_length = (size_t)(cursor.at - question);
    memcpy(parsed.question, question, parsed.question_length);

    if (header.additionals == 1 && !take_edns_size(&cursor, &parsed.edns_size))
        return -EBADMSG;
    if (!cursor_finished(&cursor))
        return -EBADMSG;
    *query = parsed;
    return 0;
}

/* Length bytes are below any letter, so the whole name can be compared without regard to case. */
static bool take_same_question(struct packet_cursor *cursor, const struct dns_query *query)
{
    struct packet_cursor question = cursor_take(cursor, query->question_length);

    if (question.left <= NS_QFIXEDSZ)
        return false;

    size_t name_length = question.left - NS_QFIXEDSZ;
    for (size_t i = 0; i < name_length; i++)
        if (tolower(question.at[i]) != tolower(query->question[i]))
            return false;
    return memcmp(question.at + name_length, query->question + name_length, NS_QFIXEDSZ) == 0;
}

/*
 * Returns how many bytes the name takes up at `place`, or -1. A dot or an odd byte inside a label
 * comes out escaped, so two names are the same only if their texts are.
 */
static int expand(const struct answer_section *answer, const uint8_t *place, char name[NS_MAXDNAME])
{
    const uint8_t *start = answer->message.at;

    return dn_expand(start, start + answer->message.left, place, name, NS_MAXDNAME);
}

/* Checks a record of the answer section, and keeps it if it is an alias. */
static bool survey_record(struct answer_section *answer, const struct dns_record *record)
{
    char name[NS_MAXDNAME];

    if (expand(answer, record->owner, name) < 0)
        return false;
    if (record->class != ns_c_in)
        return true;
    if (record->type == ns_t_a)
        return record->data.left == NS_INADDRSZ;
    if (record->type == ns_t_aaaa)
        return record->data.left == NS_IN6ADDRSZ;
    if (record->type != ns_t_cname)
        return true;
    if (answer->alias_count == MOST_ALIASES ||
        expand(answer, record->data.at, name) != (int)record->data.left)
        return false;
    answer->aliases[answer->alias_count++] = (struct alias){record->owner, record->data.at};
    return true;
}

static bool survey_records(struct answer_section *answer, const struct header *header,
                           struct packet_cursor records)
{
    int count = header->answers + header->authorities + header->additionals;
    struct dns_record record;

    for (int i = 0; i < count; i++)
        if (!take_record(&records, &record) ||
            (i < header->answers && !survey_record(answer, &record)))
            return false;
    return true;
}

static const struct alias *find_alias(const struct answer_section *answer, const char *name)
{
    char owner[NS_MAXDNAME];

    for (size_t i = 0; i < answer->alias_count; i++)
        if (expand(answer, answer->aliases[i].owner, owner) > 0 && strcasecmp(owner, name) == 0)
            return &answer->aliases[i];
    return NULL;
}

/* Aliases come in any order. A chain with more links than there are aliases is a loop. */
static bool follow_chain(const struct answer_section *answer, const char *name, struct chain *chain)
{
    const struct alias *alias;

    memcpy(chain->names[0], name, strlen(name) + 1);
    for (chain->count = 1; (alias = find_alias(answer, chain->names[chain->count - 1]));)
        if (chain->count > answer->alias_count ||
            expand(answer, alias->target, chain->names[chain->count++]) < 0)
            return false;
    return true;
}

static bool is_in_chain(const struct answer_section *answer, const struct chain *chain,
                        const uint8_t *place)
{
    char name[NS_MAXDNAME];

    if (expand(answer, place, name) < 0)
        return false;
    for (size_t i = 0; i < chain->count; i++)
        if (strcasecmp(chain->names[i], name) == 0)
            return true;
    return false;
}

/* Takes an IPv4 or an IPv6 address. */
static struct in6_addr address_of(struct packet_cursor bytes)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(address.s6_addr + sizeof(address) - bytes.left, bytes.at, bytes.left);
    return address;
}

int dns_read_answer(const struct dns_query *query, const uint8_t *answer, size_t length,
                    void (*visit)(const struct in6_addr *address, void *context), void *context)
{
    struct packet_cursor cursor = cursor_over(answer, length);
    struct answer_section surveyed = {.message = cursor};
    struct header header = take_header(&cursor);
    int rcode = header.flags & DNS_RCODE;
    struct chain chain;
    struct dns_record record;

    if ((header.flags & (DNS_RESPONSE | DNS_OPCODE)) != DNS_RESPONSE || header.questions != 1 ||
        !take_same_question(&cursor, query))
        return -EBADMSG;
    /* Some servers truncate in the middle of a record. The program will ask again over TCP. */
    if (!survey_records(&surveyed, &header, cursor))
        return header.flags & DNS_TRUNCATED ? rcode : -EBADMSG;
    if (rcode != ns_r_noerror)
        return rcode;
    if (!follow_chain(&surveyed, query->name, &chain))
        return -EBADMSG;

    for (int i = 0; i < header.answers && take_record(&cursor, &record); i++) {
        if (record.class == ns_c_in && (record.type == ns_t_a || record.type == ns_t_aaaa) &&
            is_in_chain(&surveyed, &chain, record.owner)) {
            struct in6_addr address = address_of(record.data);

            visit(&address, context);
        }
    }
    return rcode;
}

enum answer_use dns_answer_use(const struct dns_query *query, const uint8_t *answer, size_t length)
{
    struct packet_cursor cursor = cursor_over(answer, length);
    struct header header = take_header(&cursor);
    int rcode = header.flags & DNS_RCODE;
    bool refers = rcode == ns_r_noerror && header.answers == 0 && header.additionals == 0 &&
                  !(header.flags & (DNS_AUTHORITATIVE | DNS_RECURSION_AVAILABLE));

    if (header.questions != 1 || !take_same_question(&cursor, query))
        return ANSWER_STRAY;
    if (refers || rcode == ns_r_servfail || rcode == ns_r_notimpl || rcode == ns_r_refused)
        return ANSWER_DECLINED;
    return header.flags & DNS_TRUNCATED ? ANSWER_TRUNCATED : ANSWER_FINAL;
}
