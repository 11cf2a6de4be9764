/* HTTP requests as rules see them: METHOD HOST[:PORT][/PATH]. */
#pragma once

#include "rules/policy.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/* How far into a connection sysgate has to look, least first. */
enum opening {
    OPENING_NONE,
    OPENING_IF_NAMED, /* its first bytes may yet name a host that has request rules */
    OPENING_IF_WEB,   /* TLS and HTTP are opened, and any other protocol passes as it is */
    OPENING_ALWAYS,   /* nothing passes but requests that have been judged */
};

struct request_subject {
    const struct endpoint *endpoint;
    const struct buffer *short_names; /* as in struct facts; may be NULL */
    const char *method;
    const char *path; /* as it is sent: with its escapes, without the query */
};

/* What the request rules alone say. If none matches, `by_default` is set. */
struct ruling policy_judge_request(const struct policy *policy,
                                   const struct request_subject *subject);

/* These two go by the subject's host alone. */
enum opening policy_opening(const struct policy *policy, const struct request_subject *subject);
/* A request rule for whose sake a connection may be made there, or NULL. */
const struct statement *policy_request_way(const struct policy *policy,
                                           const struct request_subject *subject);

/* Whether some server could find a "." or ".." in the path, and so leave what a rule names. */
bool request_path_climbs(const char *path);
bool policy_has_requests(const struct policy *policy);

/* Adds "POST example.com/a". The host is a name or an address; port 443 is left out. */
void request_format(struct buffer *out, const char *method, const char *host, int port,
                    const char *path);
/* Adds the pattern that names what request_format() gave, or a start of it, on that port alone. */
void request_pattern(struct buffer *out, const char *request);
