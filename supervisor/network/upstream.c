/* Puts a query to the system's resolvers. */
#include "supervisor/network/upstream.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/clock.h"
#include "supervisor/network/parser.h"

enum {
    LENGTH_SIZE = 2, /* over TCP, a message's length comes first */
    ID_SIZE = 2,
    STREAM_MILLISECONDS = 120000, /* about as long as the kernel tries to connect */
};

struct attempt {
    const struct dns_query *query;
    uint8_t framed[LENGTH_SIZE + DNS_QUERY_SIZE];
    size_t length; /* of the request, which is in `framed` */
    bool stream;
    int64_t deadline;
    struct upstream_answer *answer;
    struct answer_reading reading;
    struct error *error;
};

static bool await(int fd, short events, int64_t deadline)
{
    int64_t left;

    while ((left = deadline - clock_milliseconds()) > 0)
        if (poll(&(struct pollfd){fd, events, 0}, 1, (int)left) > 0)
            return true;
    return false;
}

/* Connected, so that the kernel picks a random port and drops what others send to it. */
static int connect_to(const struct __res_state *settings, int index, bool stream)
{
    /* The C library keeps an IPv6 server apart, and leaves its place in the list empty. */
    bool v4 = settings->nsaddr_list[index].sin_family == AF_INET;
    const struct sockaddr *server =
        v4 ? (const void *)&settings->nsaddr_list[index] : settings->_u._ext.nsaddrs[index];

    if (!server)
        return -EDESTADDRREQ;

    AUTO_CLOSE int fd = socket(
        server->sa_family, (stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return negative_errno();
    /* So that a host which cannot be reached ends the wait, as a closed port does. */
    if (!stream)
        setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_RECVERR : IPV6_RECVERR, &(int){1},
                   sizeof(int));
    if (connect(fd, server, v4 ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6)) < 0 &&
        errno != EINPROGRESS)
        return negative_errno();
    return take_descriptor(&fd);
}

static bool send_request(int fd, const struct attempt *attempt)
{
    size_t skipped = attempt->stream ? 0 : LENGTH_SIZE,
           length = LENGTH_SIZE + attempt->length - skipped;

    return await(fd, POLLOUT, attempt->deadline) &&
           send(fd, attempt->framed + skipped, length, MSG_NOSIGNAL) == (ssize_t)length;
}

/* One datagram, or the next bytes of a stream. 0 if none will come. */
static size_t receive_some(int fd, uint8_t *bytes, size_t room, int64_t deadline)
{
    while (await(fd, POLLIN, deadline)) {
        ssize_t length = recv(fd, bytes, room, 0);

        if (length >= 0 || errno != EAGAIN)
            return (size_t)MAX(length, 0);
    }
    return 0;
}

static bool receive_all(int fd, uint8_t *bytes, size_t length, int64_t deadline)
{
    for (size_t at = 0, more; at < length; at += more)
        if (!(more = receive_some(fd, bytes + at, length - at, deadline)))
            return false;
    return true;
}

/* Returns the length of the next message, or 0. */
static size_t receive_message(int fd, const struct attempt *attempt)
{
    uint8_t *message = attempt->answer->message;

    if (!attempt->stream)
        return receive_some(fd, message, DNS_MESSAGE_SIZE, attempt->deadline);
    if (!receive_all(fd, message, LENGTH_SIZE, attempt->deadline))
        return 0;

    size_t length = (size_t)message[0] << 8 | message[1];
    return receive_all(fd, message, length, attempt->deadline) ? length : 0;
}

/* Returns an `enum answer_use` other than ANSWER_STRAY, or fails if the helper has. */
static int ask_server(const struct __res_state *settings, int index, struct attempt *attempt)
{
    /* A later server gets twice the time of the one before, but shares it with the others. */
    int seconds = (settings->retrans << index) / (index ? settings->nscount : 1);
    struct upstream_answer *answer = attempt->answer;
    AUTO_CLOSE int fd = connect_to(settings, index, attempt->stream);

    attempt->deadline =
        clock_milliseconds() + (attempt->stream ? STREAM_MILLISECONDS : MAX(seconds, 1) * 1000);
    if (fd < 0 || !send_request(fd, attempt))
        return ANSWER_DECLINED;
    parser_expect_answer();
    while ((answer->length = receive_message(fd, attempt)) >= NS_HFIXEDSZ) {
        if (memcmp(answer->message, attempt->framed + LENGTH_SIZE, ID_SIZE) != 0)
            continue;

        int result = parser_read_answer(attempt->query, answer->message, answer->length,
                                        &attempt->reading, answer->addresses, attempt->error);
        if (result < 0)
            return result;
        if (attempt->stream || attempt->reading.use != ANSWER_STRAY)
            return attempt->stream ? ANSWER_FINAL : (int)attempt->reading.use;
    }
    return ANSWER_DECLINED;
}

/* Goes round the servers until one gives a final answer. Over TCP there is only one round. */
static int ask_in_turn(const struct __res_state *settings, unsigned first, struct attempt *attempt)
{
    unsigned count = (unsigned)settings->nscount;

    for (int round = 0; round < settings->retry && !(round > 0 && attempt->stream); round++) {
        for (unsigned i = 0; i < count; i++) {
            int index = (int)((first + i) % count), use = ask_server(settings, index, attempt);

            if (use == ANSWER_TRUNCATED) {
                attempt->stream = true;
                use = ask_server(settings, index, attempt);
            }
            if (use != ANSWER_DECLINED)
                return use < 0 ? use : attempt->reading.rcode;
        }
    }
    return -EHOSTUNREACH;
}

int upstream_ask(const struct __res_state *settings, const struct dns_query *query,
                 struct upstream_answer *answer, struct error *error)
{
    static atomic_uint turn;
    struct attempt attempt = {query, .stream = settings->options & RES_USEVC, .answer = answer,
                              .error = error};
    uint16_t id;

    if (getrandom(&id, sizeof id, 0) < 0)
        return -EHOSTUNREACH;
    attempt.length = dns_build_query(query, id, attempt.framed + LENGTH_SIZE);
    attempt.framed[0] = (uint8_t)(attempt.length >> 8);
    attempt.framed[1] = (uint8_t)attempt.length;

    /* With the pid, so that short runs do not all start at the same server. */
    unsigned first = settings->options & RES_ROTATE ? (unsigned)getpid() + turn++ : 0;
    int rcode = ask_in_turn(settings, first, &attempt);
    if (rcode < 0)
        buffer_truncate(answer->addresses, 0);
    else if (!(settings->options & RES_TRUSTAD))
        answer->message[3] &= (uint8_t)~DNS_AUTHENTIC; /* the way from the resolver may be unsafe */
    return rcode;
}
