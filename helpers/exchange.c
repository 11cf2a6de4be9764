/* The supervisor's end of a helper that takes jobs on a stream socket. */
#include "helpers/exchange.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"

void helper_set_patience(struct helper *helper, int seconds)
{
    const struct timeval patience = {.tv_sec = seconds};

    helper->seconds = seconds;
    setsockopt(helper->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(helper->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

int helper_summon(struct helper *helper, const char *name, int seconds)
{
    if (helper->pid)
        return 0;

    int result = helper_start(helper, name, SOCK_STREAM, -1);
    if (result == 0)
        helper_set_patience(helper, seconds);
    return result;
}

int helper_exchange(const struct helper *helper, const struct buffer *job, struct buffer *reply)
{
    int result = message_send(helper->socket, job, -1);

    if (result == 0 && reply)
        result = message_await(helper->socket, &(struct timespec){.tv_sec = helper->seconds});
    if (result == 0 && reply)
        result = message_receive_by(helper->socket, reply,
                                    clock_milliseconds() + helper->seconds * INT64_C(1000));
    if (result == -ECONNRESET)
        return -EPIPE;
    return result == -EAGAIN ? -ETIMEDOUT : result;
}

const char *helper_failure(int result)
{
    switch (result) {
    case -EPIPE:
        return "it died";
    case -ETIMEDOUT:
        return "it stopped answering";
    case -EBADMSG:
    case -EMSGSIZE:
        return "its answer was malformed";
    default:
        return strerror(-result);
    }
}
