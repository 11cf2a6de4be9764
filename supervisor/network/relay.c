/*
 * Relayed connections. Three sockets take part: the program's own (`client`), and the supervisor's
 * `near` and `far`.
 *
 *     program                      supervisor                       server
 *     client --SYN--> the hole, which drops it   far ---SYN--------->
 *     (its connect is under way)                 far <--SYN-ACK------
 *     client <--SYN-- near, from the hole's port
 *     client <======> near <------ pump() -----> far <==============>
 *
 * A plain listener would not do. The kernel completes a handshake before accept(), so the program
 * would be connected at once to a server that may yet refuse or never answer, and a client that
 * tries several addresses would settle on a dead one.
 *
 * So `client` is left in SYN_SENT. A socket in that state which gets a SYN from the very address
 * and port that it is calling takes it for a simultaneous open (RFC 9293, 3.5), and both ends are
 * connected with no listener involved. If `far` fails instead, shutdown() ends the program's wait,
 * and calls/net/connect.c gives it the real error.
 */
#include "supervisor/network/relay.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "supervisor/network/http_helper.h"
#include "supervisor/network/opened.h"
#include "supervisor/network/pump.h"
#include "supervisor/tracee/rlimit.h"
#include "supervisor/workers/apart.h"
#include "supervisor/workers/task.h"

enum {
    MOST_RELAYS = 2048,
    DESCRIPTORS_FOR_A_RELAY = 24, /* it takes up to six, and leaves the rest for other work */
    JOIN_MILLISECONDS = 2000,
    STOP_MILLISECONDS = 30000,
};

struct relay {
    struct gate *gate;
    struct connection connection;
    enum relay_check check;
    struct endpoint hole;
    int client; /* a copy of the program's socket, until it is joined */
    int near, far;
    int result; /* of connecting, and then of carrying */
    struct traffic traffic;
    sem_t *moved; /* if it is to run apart: posted once its sockets have left the shared table */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct endpoint holes[2]; /* for IPv6 and IPv4 */
static int stop = -1;
static atomic_uint relays;

static int enable(int fd, int level, int option)
{
    return or_errno(setsockopt(fd, level, option, &(int){1}, sizeof(int)));
}

static struct address native_address(const struct endpoint *endpoint)
{
    return address_encode(IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? AF_INET : AF_INET6,
                          &endpoint->address, endpoint->port);
}

/* A socket that shares the hole's port, or with port 0 makes it. */
static int open_at(const struct endpoint *endpoint)
{
    struct address address = native_address(endpoint);
    AUTO_CLOSE int fd =
        socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || enable(fd, SOL_SOCKET, SO_REUSEPORT) < 0 ||
        bind(fd, &address.any, address.length) < 0)
        return negative_errno();
    return take_descriptor(&fd);
}

/*
 * The hole has to listen, since a port that is only bound answers a SYN with a reset. Its minimum
 * hop limit applies to that socket alone: once `near` has connected, the client's packets match
 * `near` more closely, and go there.
 */
static int find_hole(const struct connection *connection, struct endpoint *out)
{
    HOLD(&lock);
    struct in6_addr peer = address_endpoint(&connection->peer).address;
    bool v4 = IN6_IS_ADDR_V4MAPPED(&peer);
    struct endpoint *hole = &holes[v4];

    if (stop < 0 && (stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return negative_errno();
    if (!hole->port) {
        AUTO_CLOSE int fd = open_at(&(struct endpoint){.address = address_loopback(&peer)});

        /* Packets set out with a lower hop limit than this, so all are dropped without a word. */
        if (fd < 0 ||
            setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MINTTL : IPV6_MINHOPCOUNT,
                       &(int){UINT8_MAX}, sizeof(int)) < 0 ||
            listen(fd, 1) < 0)
            return -ENETUNREACH;

        struct address bound = address_of_socket(take_descriptor(&fd));
        *hole = address_endpoint(&bound);
    }
    *out = *hole;
    return 0;
}

/* Without blocking, whatever the program's mode: this thread may be the one that has to join it. */
static int aim_at(const struct endpoint *hole, const struct connection *connection, int fd)
{
    struct address address =
        address_encode(connection->peer.any.sa_family, &hole->address, hole->port);
    int flags = fcntl(fd, F_GETFL);

    if (!(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    int result = or_errno(connect(fd, &address.any, address.length));
    if (!(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags);
    return result;
}

/* 0 once connected, -EINPROGRESS if the time ran out or the run ended first, or why it failed. */
static int await(int fd, int milliseconds)
{
    struct pollfd sources[] = {{fd, POLLOUT, 0}, {stop, POLLIN, 0}};
    int failure = 0;

    if (poll(sources, 2, milliseconds) < 0 || !sources[0].revents)
        return -EINPROGRESS;
    if (sources[0].revents & POLLERR)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    /* Reset after it was made: the pump finds that, and passes on what came before. */
    return failure == ECONNRESET || failure == EPIPE ? 0 : -failure;
}

/* The second half of the simultaneous open. aim_at() has given the client its port by now. */
static int join(struct relay *relay)
{
    struct address client = address_of_socket(relay->client);
    struct endpoint endpoint = address_endpoint(&client);

    client = native_address(&endpoint);
    relay->near = open_at(&relay->hole);
    if (relay->near < 0)
        return relay->near;
    enable(relay->near, IPPROTO_TCP, TCP_NODELAY);
    /* Loopback has no congestion, and an algorithm that paces, such as BBR, only slows it. */
    setsockopt(relay->near, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    if (connect(relay->near, &client.any, client.length) < 0 && errno != EINPROGRESS)
        return negative_errno();

    int result = await(relay->near, JOIN_MILLISECONDS);
    return result == -EINPROGRESS ? -ETIMEDOUT : result;
}

/* The program may wake at once and ask, so the outcome is remembered before it is brought about. */
static void conclude(struct relay *relay, int result)
{
    struct connection *connection = &relay->connection;

    connection->joined = result == 0;
    if (result == 0) {
        connection_remember(connection);
        result = join(relay);
    }
    if (result < 0) {
        connection->joined = false;
        connection->failure = result;
        connection_remember(connection);
        shutdown(relay->client, SHUT_RDWR);
    }
    close_descriptor(&relay->client);
}

static void close_sockets(struct relay *relay)
{
    close_descriptor(&relay->client);
    close_descriptor(&relay->near);
    close_descriptor(&relay->far);
}

static void relay_free(struct relay *relay)
{
    connection_clear(&relay->connection);
    close_sockets(relay);
    free(relay);
    relays--;
}

static void report_outcome(void *context)
{
    const struct relay *relay = context;
    struct connection_record logged;

    connection_record_begin(&logged, relay->gate, &relay->connection, "connect");
    gate_grant(&logged.inquiry, relay->connection.rule);
    logged.inquiry.record.connected = stated(relay->result == 0);
    connection_record_end(&logged, relay->result);
}

static void report_transfer(void *context)
{
    const struct relay *relay = context;
    struct connection_record logged;

    connection_record_begin(&logged, relay->gate, &relay->connection, "transfer");
    gate_grant(&logged.inquiry, relay->connection.rule);
    logged.inquiry.record.sent = stated((int64_t)relay->traffic.sent);
    logged.inquiry.record.received = stated((int64_t)relay->traffic.received);
    connection_record_end(&logged, relay->result);
}

static void reset_on_close(const struct relay *relay)
{
    for (int i = 0; i < 2; i++)
        setsockopt(i ? relay->near : relay->far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
}

static void carry(struct relay *relay)
{
    bool rewritten = relay->check == CHECK_NONE;
    bool unread = rewritten && relay->connection.opening < OPENING_IF_WEB;
    struct inspection inspection = {relay->gate,
                                    &relay->connection,
                                    relay->check == CHECK_PROXY,
                                    rewritten,
                                    .cleared = unread ? UINT64_MAX : 0,
                                    .target_port = address_endpoint(&relay->connection.peer).port};

    relay->result = pump(relay->near, relay->far, stop, &inspection, &relay->traffic);
    /* Neither side may take a broken stream for a finished one. The helper undoes this itself. */
    if (relay->result < 0)
        reset_on_close(relay);
    if (relay->result == INSPECTION_OPENS)
        relay->result = opened_hand_over(&inspection, relay->near, relay->far, &relay->traffic);
    inspection_clear(&inspection);
    if (inspection.opens && relay->result == 0)
        return;
    apart_send_back(report_transfer, relay);
}

/* This may run apart, where it has no descriptors but the relay's own and two that it shares. */
static void see_through(void *context)
{
    struct relay *relay = context;

    if (relay->moved)
        sem_post(relay->moved);
    if (!relay->connection.joined) {
        int result = await(relay->far, -1);

        relay->result = result == -EINPROGRESS ? -ECANCELED : result;
        apart_send_back(report_outcome, relay);
        conclude(relay, relay->result);
    }
    if (relay->connection.joined)
        carry(relay);
    close_sockets(relay);
}

bool relays_are_crowded(void)
{
    return relays > rlimit_share_of_descriptors(DESCRIPTORS_FOR_A_RELAY);
}

static void work(void *context)
{
    struct relay *relay = context;
    const int sockets[] = {relay->client, relay->near, relay->far};

    if (relay->moved) {
        int helper = policy_has_requests(relay->gate->policy) ? http_helper_socket() : -1;

        apart_run(
            &(struct apart_work){see_through, relay, sockets, COUNT_OF(sockets), {stop, helper}});
    } else {
        see_through(relay);
    }
    relay_free(relay);
}

/* The caller waits for the move, or a burst of connects would fill the table before any had left.
 */
static int start_work(struct relay *relay)
{
    bool apart = relays_are_crowded();
    sem_t moved;

    sem_init(&moved, false, 0);
    relay->moved = apart ? &moved : NULL;

    int result = task_start_brief(work, relay);
    while (result == 0 && apart && sem_wait(&moved) < 0)
        continue;
    return result;
}

static int begin(struct relay *relay, int fd, const struct address *peer)
{
    int result = find_hole(&relay->connection, &relay->hole);

    if (result < 0)
        return result;
    relay->client = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    relay->far = socket(peer->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (relay->client < 0 || relay->far < 0 ||
        (connect(relay->far, &peer->any, peer->length) < 0 && errno != EINPROGRESS))
        return negative_errno();
    enable(relay->far, IPPROTO_TCP, TCP_NODELAY);
    struct address source = address_of_socket(relay->far);
    if (relay->check != CHECK_NONE)
        relay->connection.source = address_endpoint(&source).address;

    /* With this option, connect would send nothing until the first write. */
    setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &(int){0}, sizeof(int));
    result = aim_at(&relay->hole, &relay->connection, fd);
    return result == -EINPROGRESS ? 0 : result < 0 ? result : -EISCONN;
}

int relay_start(struct gate *gate, struct connection *connection, int fd, const struct address *to,
                enum relay_check check)
{
    AS_SUPERVISOR;
    struct relay *relay = must_allocate(1, sizeof *relay);

    *relay = (struct relay){gate, .check = check, .client = -1, .near = -1, .far = -1};
    connection_copy(&relay->connection, connection);
    int result = ++relays > MOST_RELAYS ? -EAGAIN : begin(relay, fd, to);
    if (result < 0) {
        relay_free(relay);
        return result;
    }

    result = await(relay->far, 0);
    if (result == -EINPROGRESS)
        connection_remember(&relay->connection);
    else
        conclude(relay, result);
    connection->joined = relay->connection.joined;
    connection->failure = relay->connection.failure;

    result = connection->failure ? connection->failure : start_work(relay);
    if (result < 0 && !connection->joined && !connection->failure)
        conclude(relay, connection->failure = result);
    if (result < 0)
        relay_free(relay);
    return -EINPROGRESS;
}

int relay_connect_again(const struct connection *connection, int fd)
{
    struct endpoint hole;
    int result = find_hole(connection, &hole);

    return result < 0 ? result : aim_at(&hole, connection, fd);
}

void relays_stop(void)
{
    int64_t deadline = clock_milliseconds() + STOP_MILLISECONDS;

    if (relays > 0)
        eventfd_write(stop, 1);
    while (relays > 0 && clock_milliseconds() < deadline)
        usleep(100);
}
