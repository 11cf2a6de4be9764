/* Judges a DNS query, and answers it from the system's resolvers if a rule permits its name. */
#pragma once

#include "supervisor/network/connection.h"
#include "supervisor/network/dns.h"

/*
 * Replaces the query in `message`, which has room for DNS_MESSAGE_SIZE bytes, with its reply, and
 * returns the length; or 0 if there is to be none. It may block for as long as the resolvers do.
 */
size_t lookup_answer(struct gate *gate, const struct connection *from, uint8_t *message,
                     size_t length);
/* Records the queries that have gone out and are still unanswered. No later one goes out. */
void lookups_stop(void);
/* How many of those still wait for the resolvers. */
unsigned lookups_abandoned(void);
