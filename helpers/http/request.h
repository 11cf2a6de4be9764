/* Gives a request's head the one form in which it is judged and sent, or finds it ambiguous. */
#pragma once

#include "helpers/http/message.h"
#include "helpers/http/protocol.h"

struct http_origin {
    char host[HTTP_HOST_SIZE]; /* in lower case, with no brackets or trailing dot */
    int port;
};

/*
 * Returns NULL, or the fault. Afterwards the head has a method, scheme, authority and target, and
 * no field that is about this hop. `origin` is where the request goes, as far as that is known.
 */
const char *request_make_canonical(struct head *head, const struct handover *handover,
                                   struct http_origin *origin);
/* Returns NULL, or why a server could take these trailers for part of the head. */
const char *request_check_trailers(const struct fields *trailers);
