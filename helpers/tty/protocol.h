/*
 * What the supervisor says to the two helpers that parse the bytes of a terminal. Neither is ever
 * told a secret, and neither writes to the terminal or sees a question.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    TTY_PATIENCE_SECONDS = 10,
    LONGEST_SEQUENCE = 256,
};

/*
 * The follower keeps track of escape sequences in both directions. A job is any number of events,
 * of three fields each: one of these, the time in milliseconds as an int64_t, and bytes. Only the
 * last event of a job may be one that has a reply.
 */
#define FOLLOWER_NAME "sysgate-tty"

/* These bytes went to the terminal. */
#define EVENT_OUTPUT "output"
/* These came from it. */
#define EVENT_INPUT "input"
/* So did this one: is it outside any sequence? The reply is REPLY_KEY or REPLY_NO_KEY. */
#define EVENT_KEY "key"
/*
 * How has the output left the terminal? The reply has DISPLAY_ flags as one byte, the parameters of
 * the scroll region, and the start of an unfinished sequence or character.
 */
#define EVENT_DISPLAY "display"

#define REPLY_KEY "key"
#define REPLY_NO_KEY "sequence"

enum {
    DISPLAY_ALTERNATE = 1 << 0,  /* on the alternate screen */
    DISPLAY_RECOLOURED = 1 << 1, /* the palette may have been changed */
    DISPLAY_CODED_KEYS = 1 << 2, /* letters may arrive as sequences */
};

/*
 * The token finder serves --redact, and keeps nothing between jobs. A job is a struct token_search
 * and the bytes. The reply is a struct token_progress, and then a struct token_place for each token
 * that starts before `reached`, in order. So it can point at bytes, but has no way to add any.
 */
#define TOKEN_FINDER_NAME "sysgate-redact"

struct token_search {
    uint32_t before;  /* only tokens that start before here are wanted */
    uint32_t context; /* from the last reply about this stream, or 0 at its start */
    uint32_t ended;   /* no more bytes will follow */
};

struct token_progress {
    uint32_t reached; /* `before`, or less if bytes yet to come could make a token start here */
    uint32_t context; /* what kind of text comes before `reached` */
};

struct token_place {
    uint32_t start, length;
};

/* For helper_serve(). */
void follower_work(const struct buffer *job, struct buffer *reply);
void token_finder_work(const struct buffer *job, struct buffer *reply);
