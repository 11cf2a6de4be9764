/* Both ends of a helper that takes jobs on a stream socket, one at a time. */
#pragma once

#include "helpers/message.h"
#include "helpers/process.h"

/* Starts it unless it is running. Sending or receiving gives up once it stalls for `seconds`. */
int helper_summon(struct helper *helper, const char *name, int seconds);
/* The same time limit, for a helper that was started in another way. */
void helper_set_patience(struct helper *helper, int seconds);
/*
 * Sends the job and, unless `reply` is NULL, replaces that with the answer, which its limit caps.
 * -EPIPE if the helper has died, and -ETIMEDOUT if it has stalled.
 */
int helper_exchange(const struct helper *helper, const struct buffer *job, struct buffer *reply);
/* Why an exchange failed, in words: "it died". */
const char *helper_failure(int result);

/* Adds the answer to `reply`. If it adds nothing, nothing is sent. */
typedef void helper_work(const struct buffer *job, struct buffer *reply);

/* The helper's whole life: it is confined, and works until the socket closes. */
int helper_serve(const char *name, helper_work *work);
