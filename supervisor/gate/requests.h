/* The gate for HTTP requests, on the connections that are opened to read them. */
#pragma once

#include "supervisor/gate/gate.h"

enum {
    STATUS_AMBIGUOUS = 400,
    STATUS_DENIED = 403,
};

/* One request, in the form in which it will be sent. */
struct request {
    const char *method;
    const char *path;  /* starts with "/", and has its escapes */
    const char *query; /* without its "?", or NULL */
};

/*
 * For gate_contact(), which leaves the result in the contact. `name` is the one that the contact
 * was judged by, or NULL.
 */
enum opening gate_opening(const struct inquiry *inquiry, const struct contact *contact,
                          const char *name);

/*
 * Judges the contact as a connection, and then the request; it may block on a question. The
 * contact's `name` is the request's host, be that a name or an address. On 0 the request may go
 * out. With the inquiry's `cannot_wait`, a question gives DETOUR_ASK: clear the inquiry, and begin
 * again on a thread that can. Otherwise the text for a 403 has been added to `body`.
 *
 * Either way the inquiry's record describes the request, from copies. The caller adds `sent`,
 * `received` and the server's `status` once the exchange is over, and then has it written.
 */
int gate_request(struct inquiry *inquiry, struct contact *contact, const struct request *request,
                 struct buffer *body);

/*
 * The same for a request that cannot be judged or sent: it is denied with that status, whatever
 * the rules and the mode. Any member of `request` may be NULL. Returns -EACCES.
 */
int gate_refuse_request(struct inquiry *inquiry, const struct request *request, int status,
                        const char *reason, struct buffer *body);

/* What the rules say of the request, given its connection, with nothing settled or recorded. */
struct decision gate_preview_request(const struct inquiry *inquiry, const struct contact *contact,
                                     const struct request *request);
