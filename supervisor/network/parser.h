/*
 * Has the network helper parse bytes from the program or a server, and checks what it says. It is
 * started when first needed. If it dies, stalls or talks nonsense, that one request fails with the
 * cause in `error`, and the next has a new helper.
 *
 * Any thread that has the supervisor's descriptors may call these, as the supervisor.
 */
#pragma once

#include "base/error.h"
#include "helpers/net/protocol.h"

/* A query that is malformed has a `question_length` of 0. */
int parser_read_query(const uint8_t *message, size_t length, struct dns_query *out,
                      struct error *error);
/* Lets the helper start while a query is on its way. A failure shows when the answer is read. */
void parser_expect_answer(void);
/* Replaces `addresses` with an array of struct in6_addr: those of the name that was asked for. */
int parser_read_answer(const struct dns_query *query, const uint8_t *answer, size_t length,
                       struct answer_reading *out, struct buffer *addresses, struct error *error);
int parser_read_first_message(const uint8_t *bytes, size_t length, struct first_reading *out,
                              struct error *error);
int parser_read_tunnel_reply(const uint8_t *bytes, size_t length, bool *granted,
                             struct error *error);

/* At the end of a run. */
void parsers_stop(void);
