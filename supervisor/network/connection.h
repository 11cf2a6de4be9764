/* What the supervisor remembers of a program's socket between calls. */
#pragma once

#include "supervisor/gate/gate.h"
#include "supervisor/network/address.h"

enum way {
    WAY_DIRECT, /* to the address itself; remembered only while the outcome is still to record */
    WAY_STUB,   /* to the supervisor's name server */
    WAY_SINK,   /* nowhere: UDP that may be connected, as resolvers do to sort, but not sent on */
    WAY_RELAY,  /* through the supervisor, which looks at the first bytes */
    WAY_ALIAS, /* a unix socket that is bound by another name than the program's, which is `peer` */
};

struct connection {
    enum way way;
    ino_t inode;
    bool datagram;
    struct address peer;    /* as the program gave it */
    struct in6_addr source; /* from which the peer is or would be reached; zero if not known */
    char host[HOST_NAME_SIZE];
    const char *rule;
    enum opening opening; /* by its address, and then by the name that the client gives */
    bool by_address;      /* it needed no name to be let through */
    bool joined;          /* a relay has reached the peer */
    int failure;          /* or why it could not, until the program has been told */
    pid_t pid;
    char *exe;
    const struct label *label;
    uint32_t job;
};

#define AUTO_CONNECTION CLEANUP(connection_clear)

/* These copy. The oldest are forgotten once there are several thousand. */
void connection_remember(const struct connection *connection);
bool connection_recall(ino_t inode, struct connection *out);
void connection_copy(struct connection *out, const struct connection *connection);
void connection_forget(ino_t inode);
void connection_clear(struct connection *connection);
/* False until one is remembered, which spares most runs all the looking. */
bool connections_exist(void);

/* A stub or sink sees only a source port. It serves no port that has not been noted here. */
void connection_note_port(const struct connection *connection, int port);
bool connection_recall_port(int port, bool datagram, struct connection *out);

/* A record that is written for a connection outside any call. */
struct connection_record {
    struct inquiry inquiry;
    struct thread process;
    char address[INET6_ADDRSTRLEN];
};

/* Names the process and the peer. The connection must outlive the record. */
void connection_record_begin(struct connection_record *logged, struct gate *gate,
                             const struct connection *connection, const char *op);
/* Negative if the log has failed. */
int connection_record_end(struct connection_record *logged, long result);
