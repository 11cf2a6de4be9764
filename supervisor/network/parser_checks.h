/*
 * Checks the network helper's replies, since what it parsed may have taken it over. Each function
 * returns whether a sound helper could have given this reply; only then may `out` be used.
 */
#pragma once

#include "helpers/net/protocol.h"

bool parser_check_query(const struct buffer *reply, struct dns_query *out);
/* Replaces `addresses` with an array of struct in6_addr, each of which the answer does hold. */
bool parser_check_answer(const struct buffer *reply, const struct dns_query *query,
                         const uint8_t *answer, size_t length, struct answer_reading *out,
                         struct buffer *addresses);
/* `length` is that of the bytes which it was given. */
bool parser_check_first_message(const struct buffer *reply, size_t length,
                                struct first_reading *out);
bool parser_check_tunnel_reply(const struct buffer *reply, bool *out);
/* A name in its one spelling, or an address as inet_ntop() spells it. */
bool parser_check_host(const char *host);
