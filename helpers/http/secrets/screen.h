/*
 * What stands between a bound host and the client. Real values go into the request here, and the
 * response arrives in a message of the screen's own, from which only what has been scrubbed moves
 * on.
 *
 *     heard --> decode --> scrub --> cut to the range --> encode --> the exchange's response
 */
#pragma once

#include "helpers/http/exchange.h"

/* For a request that is allowed on these terms. */
struct response_screen *screen_create(struct exchange *exchange, struct span terms);
void screen_free(struct response_screen *screen);
/* The memory that it holds. */
size_t screen_size(const struct response_screen *screen);

/* Each function that can fail returns NULL, or the fault. */

/* A refresh is held until its body is whole. */
const char *screen_prepare_request(struct response_screen *screen, bool *ready);
/* For each head of the response, an interim one too. */
void screen_take_head(struct response_screen *screen);
/* Where the body and the trailers are to be read into. */
struct http_message *screen_heard(struct response_screen *screen);
/* Does a bounded amount of work, once the last head is there, and says whether that may be sent. */
const char *screen_advance(struct response_screen *screen, bool *ready);
/* Whether it is a refresh whose answer may yet bring tokens. */
bool screen_awaits_tokens(const struct response_screen *screen);
/* Takes ORDER_TOKENS. */
void screen_take_renewal(struct response_screen *screen, bool succeeded);
/* For what the server sends once it has granted a WebSocket. */
const char *screen_carry(struct response_screen *screen, struct queue *in, struct queue *out);
