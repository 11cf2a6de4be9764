/* Both ends of a helper that takes jobs on a stream socket. */
#include "helpers/exchange.h"

#include <poll.h>
#include <sys/prctl.h>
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

/*
 * A thread that sleeps in recvmsg() is also woken, for nothing, when its peer reads what it sent.
 * One that sleeps here is not. `patience` may be NULL.
 */
static int await_message(int socket, const struct timespec *patience)
{
    int ready =
        (int)TEMP_FAILURE_RETRY(ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, patience, NULL));

    return ready > 0 ? 0 : ready < 0 ? negative_errno() : -ETIMEDOUT;
}

int helper_exchange(const struct helper *helper, const struct buffer *job, struct buffer *reply)
{
    int result = message_send(helper->socket, job, -1);

    if (result == 0 && reply)
        result = await_message(helper->socket, &(struct timespec){.tv_sec = helper->seconds});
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

int helper_serve(const char *name, helper_work *work)
{
    struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;

    prctl(PR_SET_NAME, name);
    if (helper_confine() < 0)
        return EXIT_OWN_FAILURE;
    while (await_message(HELPER_SOCKET, NULL) == 0 &&
           message_receive(HELPER_SOCKET, &job, NULL) == 0) {
        buffer_truncate(&reply, 0);
        work(&job, &reply);
        if (reply.length && message_send(HELPER_SOCKET, &reply, -1) < 0)
            break;
    }
    /* Exit handlers may need calls that are refused here. */
    _exit(0);
}
