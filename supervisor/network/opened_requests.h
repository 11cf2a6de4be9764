/* The verdict and the record of each request on an opened connection. */
#pragma once

#include "supervisor/network/http_reports.h"
#include "supervisor/network/pump.h"

struct opened {
    uint32_t id;
    struct gate *gate;
    struct connection connection;
    struct handover handover;
    bool proxy, rewritten;
    struct address server;  /* that the far socket was connected to */
    bool is_local;          /* that is on this machine; known only if a secret is bound */
    struct buffer tunnel;   /* the CONNECT that a proxy was sent, if any */
    atomic_uint redials;    /* that the helper may ask for */
    struct traffic traffic; /* from before it was opened */
    bool failed;            /* and that has been recorded */
    atomic_uint holders;    /* the table of connections, and each request */
    struct map requests;    /* by number, of those that have no record yet */
};

void opened_release(struct opened *opened);

/* These are for the thread that hears the helper. False if the report cannot be true. */
bool opened_request_begin(struct opened *opened, const struct checked_report *heard);
void opened_request_end(struct opened *opened, const struct checked_report *heard);
bool opened_request_renew(struct opened *opened, const struct checked_report *heard);
/* Ends those that are left. */
void opened_requests_abandon(struct opened *opened);
/* How many have no record yet, on all connections. */
unsigned opened_requests_count(void);
/* Whether one is under way that may renew OAuth tokens. */
bool opened_requests_are_refreshing(void);
