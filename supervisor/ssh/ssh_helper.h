/* The supervisor's end of the SSH helper, whose jobs are in helpers/ssh/protocol.h. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "helpers/exchange.h"
#include "helpers/ssh/protocol.h"

struct ssh_helper {
    pthread_mutex_t lock;
    struct helper process;
};

#define SSH_HELPER_IDLE ((struct ssh_helper){PTHREAD_MUTEX_INITIALIZER, HELPER_NONE})

/*
 * Starts it if need be. On success `fields` are the first `count` of the reply, and lie in it.
 * After a failure, the next job goes to a new process.
 */
int ssh_helper_ask(struct ssh_helper *helper, const struct buffer *job, struct buffer *reply,
                   struct field *fields, size_t count, struct error *error);
void ssh_helper_stop(struct ssh_helper *helper);
