/* A line of a log as syslog messages, in the form of RFC 5424. */
#pragma once

#include <sys/types.h>

#include "audit/scan.h"

enum {
    /* rsyslog's default limit is 8096 bytes, past which it takes the rest for a new message. */
    SYSLOG_PIECE = 7680,
    JOURNAL_PIECE = 96 << 10, /* well within what a socket takes by default */
};

/* Adds one message, or several for a line longer than a piece. A newline ends each, and no more. */
void syslog_add_messages(struct buffer *out, const char *host, const char *run, struct span line);
/* The same in the older form of the C library's syslog(), the only one that journald parses. */
void syslog_add_journal_messages(struct buffer *out, pid_t pid, struct span line);
