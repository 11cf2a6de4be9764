/*
 * Masks secret values and well-known tokens in a stream of bytes, however it is cut into pieces.
 *
 * Finding tokens means parsing, escape sequences included, so a helper does it. Finding values is
 * comparing, and is done here, so that the helper need never have them. It could not go by their
 * fingerprints: to know what to hold back it must recognise every beginning of a value, and whoever
 * can test beginnings can spell the value out a byte at a time.
 */
#pragma once

#include "audit/mask.h"

enum {
    /* After a pause this much of a possible secret's beginning is let out: it may be a prompt. */
    REDACT_PATIENCE = 4
};

struct redactor {
    const struct secret_set *values;
    /* Has the token finder of helpers/tty/protocol.h do the job. Its reply is not trusted. */
    int (*ask)(const struct buffer *job, struct buffer *reply);
};

/* Zeroed, it is at the start of a stream. */
struct redaction {
    struct buffer held; /* from the first byte at which a secret may start */
    size_t done;        /* how much of that has gone out or been masked already */
    bool hiding;        /* what went out last was a mask */
    uint32_t context;   /* the token finder's note on the text before `held` */
};

/* Each adds to `out` what may be shown now. A failure adds nothing, and drops what was held. */
int redact_pass(struct redaction *redaction, const struct redactor *redactor, const char *bytes,
                size_t length, struct buffer *out);
void redact_pause(struct redaction *redaction, struct buffer *out);
/* Frees what the redaction holds. */
int redact_end(struct redaction *redaction, const struct redactor *redactor, struct buffer *out);
