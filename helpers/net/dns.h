/* Reads DNS messages, the program's and the resolver's: both hostile. Nothing here does I/O. */
#pragma once

#include "helpers/net/protocol.h"

/*
 * -EBADMSG unless it is a plain query of class IN with one question, whose labels hold only
 * letters, digits, "-" and "_". `id` is set even then, and `question_length` is 0.
 */
int dns_parse_query(const uint8_t *message, size_t length, struct dns_query *query);

/*
 * Checks that `answer` answers `query`, and visits each A and AAAA record of its name or of the
 * CNAME chain that starts there; IPv4 as ::ffff:a.b.c.d. Returns the rcode, or -EBADMSG having
 * visited nothing. The id is for the caller to check, who chose it.
 */
int dns_read_answer(const struct dns_query *query, const uint8_t *answer, size_t length,
                    void (*visit)(const struct in6_addr *address, void *context), void *context);
/* What a client should make of a datagram that has the id of its query. */
enum answer_use dns_answer_use(const struct dns_query *query, const uint8_t *answer, size_t length);
