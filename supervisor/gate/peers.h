/*
 * The other live runs of a session. What one of them made counts as this run's own, and only its
 * supervisor knows that, so it is asked each time, on a socket that no run can reach. Nothing is
 * written down that could outlast the socket or the process that it was true of. A peer that does
 * not reply owns nothing. Each function takes NULL for a run that is in no session.
 */
#pragma once

#include <sys/stat.h>

#include "rules/endpoint.h"
#include "rules/load.h"

enum peer_topic {
    PEER_SOCKET, /* whose is the socket `inode`? */
    PEER_FILE,   /* the same of a socket file */
    PEER_PORT,   /* the hold on a UDP port, whose descriptor comes with the reply */
    PEER_SIGNAL,
    PEER_END,
};

/* One request and one byte in reply, on each connection. */
struct peer_request {
    enum peer_topic topic;
    uint64_t device, inode;
    uint64_t rank, sections; /* a rank means the same only where the sections are the same */
    struct in6_addr address;
    int port;
    pid_t pid;
    int signal;
    uid_t sender;
};

enum peer_reply {
    PEER_NO,
    PEER_YES,
    PEER_HOLDS_PORT, /* the socket is no listener: see network/held_ports.h */
};

struct peers {
    char *folder; /* with a folder for each live run, that holds its socket */
    const char *own_id;
    uint64_t sections;
};

/* Stands for the commands that a ruleset has sections under, and their order. */
uint64_t peers_digest_sections(const struct ruleset *ruleset);

enum peer_reply peers_own_socket(const struct peers *peers, ino_t inode, uint64_t rank);
bool peers_own_file(const struct peers *peers, const struct stat *file, uint64_t rank);
/* A descriptor of the socket by which a peer holds that port, or a negative errno. */
int peers_borrow_port(const struct peers *peers, const struct endpoint *endpoint);
/* Whether the process was a peer's, and has been sent the signal in the name of `sender`. */
bool peers_signal(const struct peers *peers, pid_t pid, int signal_number, uid_t sender);
/* Has each of them kill its run. */
void peers_end(const struct peers *peers);

/* For the one that is asked. `passed` may be -1. */
bool peer_receive(int connection, struct peer_request *request);
void peer_send_reply(int connection, enum peer_reply reply, int passed);
