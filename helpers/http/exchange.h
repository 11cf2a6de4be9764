/*
 * A request and its response. Every head passes through here, whichever version of HTTP read it,
 * and no byte of a request is written to the server until its verdict is VERDICT_PASSED.
 */
#pragma once

#include "helpers/http/link.h"

enum exchange_verdict {
    VERDICT_UNSOUGHT, /* its head is still being read */
    VERDICT_AWAITED,
    VERDICT_PASSED,
    VERDICT_ANSWERED, /* the response is sysgate's own */
};

/* What HTTP/2 keeps about an exchange on one side. */
struct http2_stream {
    int32_t id; /* 0 until it is opened */
    bool closed;
    bool deferred; /* it waits for more of the body that it sends */
    bool wide;     /* it has been given a large window for what it receives */
    uint32_t error;
};

struct exchange {
    struct link *link;
    struct exchange *next;
    uint32_t id;
    enum exchange_verdict verdict;
    const char *fault; /* why the request is refused, whatever the rules say */
    bool may_redial;
    struct http_message request, response;
    struct http2_stream client, server;
    struct response_screen *screen;  /* see secrets/screen.h; NULL unless it is with a bound host */
    struct upload *upload;           /* see secrets/upload.h; NULL unless its body is searched */
    uint32_t refreshed, misdirected; /* as in a report */
    bool forbidden;                  /* likewise */
};

struct exchange *exchange_begin(struct link *link);
/* The request's head has been read, or `fault` says why it cannot be. Asks for a verdict. */
void exchange_submit(struct exchange *exchange);
/* Takes the supervisor's verdict, or its word on new tokens, if the request is still there. */
void exchange_settle(struct link *link, const struct order *order, struct span text);
/* A response's head has been read, perhaps an interim one. Returns NULL, or its fault. */
const char *exchange_take_response(struct exchange *exchange);
bool exchange_has_no_body(const struct exchange *exchange);
/*
 * Whether a request that has passed may be written further. It may be answered instead; or if that
 * is too late, be left as `forbidden`.
 */
bool exchange_prepare_request(struct exchange *exchange);
/*
 * Whether a refresh has gone out and its tokens may still come. The old ones are spent, so it is
 * seen through even if its client has left.
 */
bool exchange_awaits_tokens(const struct exchange *exchange);
/* Where the response's body and trailers are read into, and its end is noted. */
struct http_message *exchange_heard(struct exchange *exchange);

enum response_state {
    RESPONSE_AWAITED,
    RESPONSE_READY,
    RESPONSE_BROKEN, /* some of it has been written, and the rest must not be */
};

/* Moves what has been heard on into `response`, and says whether that may be written. */
enum response_state exchange_prepare_response(struct exchange *exchange);
/* Answers in the server's place. Nothing of a response may have been written. */
void exchange_answer(struct exchange *exchange, int status, struct span text);
/* The same, with "sysgate: " before the words. */
void exchange_explain(struct exchange *exchange, int status, const char *words, const char *cause);
/* The memory that it holds. */
size_t exchange_size(const struct exchange *exchange);
/* Reports what came of it, and frees it. */
void exchange_end(struct exchange *exchange);
