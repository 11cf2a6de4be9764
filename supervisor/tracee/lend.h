/*
 * Getting a caller's descriptor where pidfd_getfd is refused, as in Docker: the caller is stopped
 * and made to send it.
 *
 * That sendmsg must skip the supervisor, so it must be one that is harmless whoever makes it. The
 * filter lets sendmsg through on one descriptor number only, the channel's, and refuses every call
 * that could close or replace that descriptor. The channel is a connected SOCK_SEQPACKET socket,
 * which ignores any address: all that a program can do with it is send to the supervisor.
 */
#pragma once

#include "supervisor/tracee/trace.h"

enum {
    HIGHEST_CHANNEL = 1023 /* out of a program's way, yet no reason for a large table */
};

/* Makes the channel, before the command is forked. */
int lend_open(void);
/* The number that the channel has in every process of the run, or -1 if there is no channel. */
int lend_channel(void);
/* In the command's process: moves the channel to that number. */
int lend_install(void);
/* Sends one of the calling process's own descriptors; the supervisor takes it with the next. */
int lend_send(int fd, uint64_t password);
int lend_receive(void);

/* A copy of one descriptor of a thread that is stopped at STOP_RESTARTING, or a negative errno. */
int lend_take(struct trace *trace, int number);
/* Fills the wanted loans of such a thread. */
void lend_collect(struct trace *trace);
