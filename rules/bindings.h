/* The lines of [secrets]: what each names, and the hosts that it may go to. No value is here. */
#pragma once

#include "rules/endpoint.h"
#include "rules/match/host.h"
#include "rules/statement.h"

enum {
    MOST_BINDINGS = 256,
    MOST_BOUND_HOSTS = 64, /* of one line */
};

enum binding_kind {
    BINDING_ENV,
    BINDING_FILE,
    BINDING_SSH,
    BINDING_KIND_COUNT,
};

/* [http://]HOST[:PORT][?PARAMETER] */
struct bound_host {
    struct host_pattern pattern; /* a name, its subdomains, localhost or one address; with ports */
    bool plain;                  /* it was written with http://, so it needs no TLS */
    char parameter[64];          /* of a query, or "header=name", for the secret too; or "" */
};

struct binding {
    enum binding_kind kind;
    struct origin origin;
    char *text;         /* the value, as it was written */
    char *subject;      /* the variable's name, or the file's absolute path; NULL for ssh */
    const char *format; /* of the file */
    bool commits;       /* it is "ssh = commits", and has no hosts */
    struct bound_host *hosts;
    size_t host_count;
    size_t written_count; /* the first hosts are the line's own, and the rest its file's */
};

const char *binding_kind_name(enum binding_kind kind);
/* Adds "KEY = VALUE", as it could stand in a rules file. */
void binding_format(struct buffer *out, const struct binding *binding);

/* Without a port it has `usual_port`, or 80 after http://. */
int bound_host_parse(const char *text, int usual_port, struct bound_host *out, struct error *error);
/* Adds HOST:PORT, as a `connect` rule has it. */
void bound_host_format(struct buffer *out, const struct bound_host *host);
bool bound_host_equal(const struct bound_host *a, const struct bound_host *b);
bool bound_host_fits(const struct bound_host *host, const struct endpoint *endpoint);

/* Gives the line one more host, and allows `connect` to it. Only until the ruleset is compiled. */
int ruleset_bind_host(struct ruleset *ruleset, struct binding *binding,
                      const struct bound_host *host, struct error *error);
/* Has the file at the absolute path shown masked, by the line's say. The same holds. */
void ruleset_bind_file(struct ruleset *ruleset, const struct binding *binding, const char *path,
                       const char *format);
/* The line that implies the rule, or NULL; and the first rule that a line implies, or NULL. */
const struct binding *ruleset_binding_of(const struct ruleset *ruleset,
                                         const struct statement *rule);
const struct statement *ruleset_rule_of(const struct ruleset *ruleset,
                                        const struct binding *binding);
/* Whether any secret travels in requests; with an endpoint, whether one travels there. */
bool ruleset_binds_requests(const struct ruleset *ruleset, const struct endpoint *endpoint);
