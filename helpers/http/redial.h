/*
 * A server hangs up on a quiet connection within seconds, and a person may take minutes over a
 * question. So a request that was asked about can have the supervisor connect to that server anew.
 */
#pragma once

#include "helpers/http/exchange.h"

/* Drops the link's server and asks for another, unless the request has no such right. */
bool redial_begin(struct exchange *exchange);
/* `fd` is connecting, or negative if it could not be. `tunnel` is the CONNECT for a proxy, if any.
 */
void redial_take(struct link *link, int fd, struct span tunnel);
/* Opens the link again once that has come to an end. If it failed, the server's wire has ended. */
void redial_advance(struct link *link);
