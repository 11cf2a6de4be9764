/* Masks secret values and well-known tokens in a stream of bytes, however it is cut into pieces. */
#pragma once

#include "audit/mask.h"

enum {
    /* After a pause this much of what may be a secret's beginning is let out, as it may be a
     * prompt. */
    REDACT_PATIENCE = 4
};

/* Zeroed, it is at the start of a stream. */
struct redaction {
    struct buffer held; /* from the first byte at which a secret may start */
    size_t done;        /* how much of that has gone out or been masked already */
    bool hiding;        /* what went out last was a mask */
    unsigned context;   /* what kind of text comes before `held` */
};

/* Each adds to `out` what may be shown now. */
void redact_pass(struct redaction *redaction, const struct mask *mask, const char *bytes,
                 size_t length, struct buffer *out);
void redact_pause(struct redaction *redaction, struct buffer *out);
/* Frees what the redaction holds. */
void redact_end(struct redaction *redaction, const struct mask *mask, struct buffer *out);
