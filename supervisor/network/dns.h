/*
 * Makes DNS messages. The supervisor writes every query that goes out, from the name that it
 * judged, so nothing that the helper does can add to one. Nothing here does I/O.
 */
#pragma once

#include "helpers/net/dns_format.h"

/* Makes the query anew, so that only its name, its type and whether it has EDNS go out. */
size_t dns_build_query(const struct dns_query *query, uint16_t id, uint8_t out[DNS_QUERY_SIZE]);
/* A reply with no answers and the code `rcode` (ns_r_nxdomain, ...). Returns its length. */
size_t dns_build_refusal(const struct dns_query *query, int rcode, uint8_t out[DNS_QUERY_SIZE]);
/* Turns a query that could not be read into a SERVFAIL, in place. Returns the length, or 0. */
size_t dns_fail_unread(uint8_t *message, size_t length);
/*
 * Turns an answer that parser_read_answer() took into the reply to the program's own query, in
 * place: its id, its spelling, and over UDP its size, with TC set if that cuts it. Returns the
 * length.
 */
size_t dns_adapt_answer(const struct dns_query *query, uint8_t *answer, size_t length, bool udp);

/* Whether the name is the reverse (in-addr.arpa, ip6.arpa) of one whole address, and of which. */
bool dns_reverse_address(const char *name, struct in6_addr *address);
/* "A", "AAAA", "TXT", ..., or "other". */
const char *dns_type_name(uint16_t type);
