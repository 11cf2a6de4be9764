/* What the supervisor, the keeper and the command's process tell each other before and in a run. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/run/leftovers.h"

enum news {
    NEWS_CONFINED,    /* from the command's process: `value` is its listener */
    NEWS_FAILED,      /* from either: `error` says why */
    NEWS_EXEC_FAILED, /* from the command, with the errno */
    NEWS_STOPPED,     /* from the keeper: `value` is the signal that stopped the command */
    NEWS_BARRED,      /* the same, for touching its pty while sysgate was in the background */
    NEWS_LIMIT,       /* from the keeper: the ledger has a new hit */
    NEWS_RETURNED,   /* from the keeper: the command has ended, with `value`, and the run goes on */
    NEWS_ENDED,      /* from the keeper, with nothing left running: `value` is the wait status */
    NEWS_ADOPTED,    /* to the keeper: the supervisor has the listener */
    NEWS_SIGNAL,     /* to the keeper: pass the signal `value` on to the command */
    NEWS_JOB_SIGNAL, /* the same, to its whole group */
    NEWS_MOVED,      /* to the keeper: `value` is whether sysgate is now in the foreground */
};

struct dispatch {
    enum news news;
    pid_t pid;
    int value;
    struct rusage usage;
    struct leftovers leftovers;
    struct error error;
};

/* Plain send and recv, which the filter lets through. */
static inline void wire_send(int wire, const struct dispatch *dispatch)
{
    send(wire, dispatch, sizeof *dispatch, MSG_NOSIGNAL);
}

/* Drops the dispatch if the other end is not reading, as a stopped supervisor is not. */
static inline void wire_offer(int wire, const struct dispatch *dispatch)
{
    send(wire, dispatch, sizeof *dispatch, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* False once the other end is gone. */
static inline bool wire_receive(int wire, struct dispatch *dispatch)
{
    ssize_t size;

    /* An end that closes with something unread is reported once, ahead of what it had sent. */
    do
        size = recv(wire, dispatch, sizeof *dispatch, 0);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    return size == sizeof *dispatch;
}
