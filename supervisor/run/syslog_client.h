/* The connection to a syslog collector, which is made when it is needed and again if it breaks. */
#pragma once

#include <stdatomic.h>

#include "audit/scan.h"
#include "base/error.h"

struct syslog_client {
    char *path;        /* of a unix socket, absolute; or NULL, */
    char *host, *port; /* and then it is TCP */
    int fd;
    bool journal; /* the socket is journald's */
    bool datagrams;
    bool used;          /* something has gone into this connection */
    atomic_uint breaks; /* of used connections, each of which may have lost what was on its way */
};

/* Reads what --syslog was given. Reaches nobody. */
int syslog_client_parse(const char *target, const char *cwd, struct syslog_client *out,
                        struct error *error);
/* Sends messages that each end with a newline. May block for any time. */
int syslog_client_send(struct syslog_client *collector, struct span messages);
