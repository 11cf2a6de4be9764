/*
 * Moves a relayed connection's bytes both ways, and reads none of them. It stays in the supervisor
 * because whoever holds the far socket can send on it: here, no byte leaves before its verdict.
 */
#include "supervisor/network/pump.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/param.h>

#include "base/memory.h"
#include "helpers/net/protocol.h"
#include "supervisor/workers/apart.h"

enum {
    PIPE_SIZE = 1 << 20,
    BULK = 32 << 10, /* a read of this much is worth the cost of a pipe, to spare copying */
    NEARBY_MICROSECONDS = 250,
    NEARBY_WINDOW = 200 << 10,
    ORPHAN_SECONDS = 60,
    DRAIN_MILLISECONDS = 2000,
};

/* One direction. What has been read and not yet written is in the pipe, or else in `bytes`. */
struct flow {
    int from, to;
    struct inspection *inspection; /* of what the program sends; or NULL */
    struct inspection *replies;    /* of what it is sent; or NULL */
    uint8_t *bytes;
    size_t start, waiting;
    int pipe[2];
    bool bulk, ended, done;
    bool held; /* its first bytes stay in the socket until the program has spoken */
    uint64_t moved;
};

static void flow_clear(struct flow *flow)
{
    free(flow->bytes);
    close_descriptor(&flow->pipe[0]);
    close_descriptor(&flow->pipe[1]);
}

static uint64_t cleared(const struct flow *flow)
{
    return flow->inspection ? flow->inspection->cleared : UINT64_MAX;
}

static bool wants_input(const struct flow *flow)
{
    return !flow->ended && !flow->held && (flow->waiting == 0 || cleared(flow) == 0);
}

static bool has_output(const struct flow *flow)
{
    return flow->waiting > 0 && cleared(flow) > 0;
}

/*
 * A sender that is very near fills any window, and its bytes then leave the processor's cache
 * before they are read. One that is further off needs the window that the kernel chooses.
 */
static void prepare_for_bulk(struct flow *flow)
{
    struct tcp_info info;

    if (pipe2(flow->pipe, O_CLOEXEC) < 0)
        return;
    fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    if (getsockopt(flow->from, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
        info.tcpi_rtt < NEARBY_MICROSECONDS)
        setsockopt(flow->from, SOL_SOCKET, SO_RCVBUF, &(int){NEARBY_WINDOW}, sizeof(int));
}

/* Inspecting takes the helper and the log, which a relay that runs apart has to send back for. */
struct review {
    const struct flow *flow;
    int result;
};

static void review_waiting(void *context)
{
    struct review *review = context;
    const struct flow *flow = review->flow;
    const uint8_t *bytes = flow->bytes + flow->start;

    review->result = flow->inspection ? inspect(flow->inspection, bytes, flow->waiting, flow->ended)
                                      : inspect_reply(flow->replies, bytes, flow->waiting);
}

static int review(const struct flow *flow)
{
    struct review pending = {flow, 0};

    apart_send_back(review_waiting, &pending);
    return pending.result;
}

/*
 * An HTTP/2 server with no TLS may send its settings first. If the connection is then opened, it is
 * the helper that needs them. Other servers that speak first must be heard, so the two are told
 * apart.
 */
static bool has_early_settings(const struct flow *flow)
{
    uint8_t frame[9];

    return flow->replies && inspection_may_open(flow->replies) &&
           recv(flow->from, frame, sizeof frame, MSG_PEEK) == sizeof frame && frame[0] == 0 &&
           memcmp(frame + 3, "\4\0\0\0\0\0", 6) == 0;
}

static int fill(struct flow *flow)
{
    ssize_t length;

    flow->held = has_early_settings(flow);
    if (flow->held)
        return 0;
    if (flow->bulk && flow->pipe[0] < 0 && cleared(flow) == UINT64_MAX)
        prepare_for_bulk(flow);

    bool is_wanted = flow->replies && inspection_wants_reply(flow->replies, flow->moved == 0) &&
                     flow->pipe[0] < 0;
    if (flow->pipe[0] >= 0) {
        length = splice(flow->from, NULL, flow->pipe[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);
    } else {
        memmove(flow->bytes, flow->bytes + flow->start, flow->waiting);
        flow->start = 0;
        length =
            recv(flow->from, flow->bytes + flow->waiting, LONGEST_FIRST_MESSAGE - flow->waiting, 0);
        flow->bulk = length >= BULK && !is_wanted;
    }
    if (length < 0)
        return errno == EAGAIN ? 0 : negative_errno();
    flow->waiting += (size_t)length;
    flow->ended = length == 0;
    return is_wanted && length > 0 ? review(flow) : 0;
}

static int drain(struct flow *flow)
{
    while (flow->waiting > 0) {
        int result = cleared(flow) ? 0 : review(flow);

        if (result < 0 || !cleared(flow))
            return result;

        size_t wanted = MIN(flow->waiting, cleared(flow));
        ssize_t length =
            flow->pipe[0] >= 0
                ? splice(flow->pipe[0], NULL, flow->to, NULL, wanted, SPLICE_F_NONBLOCK)
                : send(flow->to, flow->bytes + flow->start, wanted, MSG_NOSIGNAL);
        if (length < 0)
            return errno == EAGAIN ? 0 : negative_errno();
        flow->waiting -= (size_t)length;
        flow->start += flow->pipe[0] < 0 ? (size_t)length : 0;
        flow->moved += (uint64_t)length;
        if (cleared(flow) != UINT64_MAX)
            flow->inspection->cleared -= (uint64_t)length;
    }
    if (flow->ended && !flow->done) {
        flow->done = true;
        shutdown(flow->to, SHUT_WR);
    }
    return 0;
}

static int advance(struct flow *flow, short readable)
{
    int result = readable && wants_input(flow) ? fill(flow) : 0;

    return result < 0 ? result : drain(flow);
}

/* A socket that nothing is wanted of is left out: its hang-up would be reported without end. */
static struct pollfd interest(const struct flow *from_it, const struct flow *to_it)
{
    short events = (short)((wants_input(from_it) ? POLLIN : 0) | (has_output(to_it) ? POLLOUT : 0));

    return (struct pollfd){events ? from_it->from : -1, events, 0};
}

/* A close looks like a half-close until something is sent, and the server may never send. */
static void notice_if_closed(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ORPHAN_SECONDS}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

/* If one side stops taking bytes, those that it has already sent are still passed on. */
static int step(struct flow *flow, short readable, int failure)
{
    int result = flow->done ? 0 : advance(flow, readable);

    if (result == 0)
        return failure;
    flow->ended = flow->done = true;
    flow->waiting = 0;
    return failure ? failure : result;
}

static int run(struct flow *out, struct flow *in, int stop)
{
    int failure = 0;

    while (!out->done || (!in->done && stop >= 0)) {
        struct pollfd sources[] = {interest(out, in), interest(in, out), {stop, POLLIN, 0}};
        bool had_ended = out->ended;

        sources[0].fd = out->done ? out->from : sources[0].fd; /* to hear if the program is gone */
        if (poll(sources, 3, stop < 0 || failure ? DRAIN_MILLISECONDS : -1) == 0)
            return failure ? failure : -ETIMEDOUT;
        if (out->done && sources[0].revents & (POLLERR | POLLHUP))
            return failure;
        stop = sources[2].revents ? -1 : stop;

        failure = step(out, sources[0].revents, failure);
        if (failure == INSPECTION_OPENS)
            return in->waiting > 0 ? -EPROTO : failure;
        if (failure == -EACCES)
            return failure;
        if (out->ended && !had_ended && !in->done)
            notice_if_closed(out->from);
        if (out->ended && in->held)
            return failure;
        in->held &= inspection_may_open(in->replies);
        failure = step(in, sources[1].revents, failure);
        if (failure && in->done && !has_output(out))
            break;
    }
    return failure;
}

int pump(int near, int far, int stop, struct inspection *inspection, struct traffic *traffic)
{
    CLEANUP(flow_clear) struct flow out = {near, far, inspection, .pipe = {-1, -1}};
    CLEANUP(flow_clear) struct flow in = {far, near, .replies = inspection, .pipe = {-1, -1}};

    out.bytes = must_resize(NULL, LONGEST_FIRST_MESSAGE, 1);
    in.bytes = must_resize(NULL, LONGEST_FIRST_MESSAGE, 1);
    int result = run(&out, &in, stop);
    *traffic = (struct traffic){out.moved, in.moved};
    return result;
}
