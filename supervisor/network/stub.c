/* The supervisor's sockets on loopback. */
#include "supervisor/network/stub.h"

#include <poll.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "supervisor/network/lookup.h"
#include "supervisor/workers/task.h"

enum {
    /* A socket can ask several servers at once, and each needs a stub for its replies to be told
     * apart. Beyond this many, they share. */
    MOST_SERVERS = 16,
    MOST_RANKS = 32,
    MOST_STUBS = MOST_SERVERS + 6 * MOST_RANKS,
    MOST_EXCHANGES = 256, /* over UDP, and as many over TCP */
    LONGEST_DATAGRAM = 4096,
    STOP_MILLISECONDS = 2000,
};

struct stub {
    struct gate *gate;
    enum way way;
    bool datagram;
    struct in6_addr server; /* or the loopback address, for one that is shared */
    bool shared;
    uint64_t rank; /* of its clients, who are told apart by no more than a port */
    int fd;
    struct endpoint bound;
};

/* One query, or one TCP connection with all of its. */
struct dns_exchange {
    TAILQ_ENTRY(dns_exchange) link;
    bool idle;
    const struct stub *stub;
    struct address client;
    int fd; /* of the connection, or -1 */
    size_t length;
    uint8_t framed[2 + DNS_MESSAGE_SIZE]; /* over TCP, the length comes first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stub stubs[MOST_STUBS];
static size_t stub_count, server_count;
static atomic_uint exchanges[2]; /* by `datagram` */
/* Connections that wait for their client, the longest first. Anyone on the machine can make one. */
static TAILQ_HEAD(, dns_exchange) idlers = TAILQ_HEAD_INITIALIZER(idlers);

static void begin_idling(struct dns_exchange *exchange)
{
    HOLD(&lock);

    exchange->idle = true;
    TAILQ_INSERT_TAIL(&idlers, exchange, link);
}

/* False if it was not idling, as after it has been hung up on. */
static bool end_idling(struct dns_exchange *exchange)
{
    HOLD(&lock);
    bool was_idle = exchange->idle;

    if (was_idle)
        TAILQ_REMOVE(&idlers, exchange, link);
    exchange->idle = false;
    return was_idle;
}

static bool hang_up_on_idler(void)
{
    HOLD(&lock);
    struct dns_exchange *oldest = TAILQ_FIRST(&idlers);

    if (!oldest)
        return false;
    TAILQ_REMOVE(&idlers, oldest, link);
    oldest->idle = false;
    shutdown(oldest->fd, SHUT_RDWR);
    return true;
}

static bool find_sender(const struct dns_exchange *exchange, struct connection *out)
{
    return connection_recall_port(address_endpoint(&exchange->client).port,
                                  exchange->stub->datagram, out) &&
           label_rank(out->label) == exchange->stub->rank;
}

static void answer_datagram(struct dns_exchange *exchange)
{
    AUTO_CONNECTION struct connection from = {0};
    uint8_t *message = exchange->framed + 2;
    size_t length = find_sender(exchange, &from)
                        ? lookup_answer(exchange->stub->gate, &from, message, exchange->length)
                        : 0;

    if (length)
        sendto(exchange->stub->fd, message, length, 0, &exchange->client.any,
               exchange->client.length);
}

static void answer_stream(struct dns_exchange *exchange)
{
    AUTO_CONNECTION struct connection from = {0};
    uint8_t *framed = exchange->framed;

    while (recv(exchange->fd, framed, 2, MSG_WAITALL) == 2 && find_sender(exchange, &from)) {
        size_t length = (size_t)framed[0] << 8 | framed[1];
        ssize_t received = length ? recv(exchange->fd, framed + 2, length, MSG_WAITALL) : 0;

        if (received < 0 || !end_idling(exchange))
            return;
        length = lookup_answer(exchange->stub->gate, &from, framed + 2, (size_t)received);
        begin_idling(exchange);
        framed[0] = (uint8_t)(length >> 8);
        framed[1] = (uint8_t)length;
        if (!length)
            return;
        /* If the client has gone, the queries that it left are still to be recorded. */
        if (file_write_all(exchange->fd, framed, length + 2) < 0)
            shutdown(exchange->fd, SHUT_RDWR);
    }
}

static void end_exchange(struct dns_exchange *exchange)
{
    end_idling(exchange);
    close_descriptor(&exchange->fd);
    exchanges[exchange->stub->datagram]--;
    free(exchange);
}

/* Past the cap a query is dropped, as by any busy server, and the resolver tries again. */
static bool admit(struct dns_exchange *exchange)
{
    bool datagram = exchange->stub->datagram;

    if (exchanges[datagram] > MOST_EXCHANGES && (datagram || !hang_up_on_idler()))
        return false;
    if (!datagram)
        begin_idling(exchange);
    return true;
}

static void answer(void *context)
{
    struct dns_exchange *exchange = context;

    (exchange->stub->datagram ? answer_datagram : answer_stream)(exchange);
    end_exchange(exchange);
}

/* The program has sent on a socket that was only to be connected. */
static void swallow(const struct dns_exchange *exchange)
{
    AUTO_CONNECTION struct connection from = {0};
    struct connection_record logged;

    if (!find_sender(exchange, &from) || from.way != WAY_SINK)
        return;

    struct contact contact = {.endpoint = address_endpoint(&from.peer), .datagram = true};
    connection_record_begin(&logged, exchange->stub->gate, &from, "send");
    logged.inquiry.never_asks = true; /* no answer could bring the datagram back */
    if (gate_contact(&logged.inquiry, KIND_CONNECT, &contact) == 0)
        gate_refuse(&logged.inquiry, EACCES, RULE_REFUSED,
                    contact.by_name ? QUIC_REASON : "nothing listened there when it connected");
    connection_record_end(&logged, -EACCES);
}

static bool has_arrivals(const struct stub *stub, int milliseconds)
{
    return poll(&(struct pollfd){stub->fd, POLLIN, 0}, 1, milliseconds) > 0;
}

static void serve_stub(void *context)
{
    const struct stub *stub = context;

    for (;;) {
        if (!has_arrivals(stub, -1))
            continue;
        /* Counted before it leaves the socket, so that stubs_stop finds it in one or the other. */
        exchanges[stub->datagram]++;

        struct dns_exchange *exchange = must_resize(NULL, 1, sizeof *exchange);
        struct address *client = &exchange->client;
        ssize_t result;

        exchange->stub = stub;
        exchange->fd = -1;
        exchange->idle = false;
        client->length = sizeof client->storage;
        if (stub->datagram)
            result = recvfrom(stub->fd, exchange->framed + 2, LONGEST_DATAGRAM, 0, &client->any,
                              &client->length);
        else
            result = exchange->fd = accept4(stub->fd, &client->any, &client->length, SOCK_CLOEXEC);
        exchange->length = (size_t)result;
        if (result < 0)
            usleep(1000); /* out of descriptors, most likely */
        else if (stub->way == WAY_SINK)
            swallow(exchange);

        if (result < 0 || stub->way == WAY_SINK || !admit(exchange) ||
            task_start_brief(answer, exchange) < 0)
            end_exchange(exchange);
    }
}

static int open_stub(struct stub *stub)
{
    AS_SUPERVISOR;
    struct in6_addr loopback = address_loopback(&stub->server);
    int domain = IN6_IS_ADDR_V4MAPPED(&loopback) ? AF_INET : AF_INET6;
    struct address address = address_encode(domain, &loopback, 0);
    AUTO_CLOSE int fd =
        socket(domain, (stub->datagram ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, &address.any, address.length) < 0 ||
        (!stub->datagram && listen(fd, SOMAXCONN) < 0))
        return -ENETUNREACH;
    address = address_of_socket(fd);
    stub->bound = address_endpoint(&address);
    stub->fd = fd;

    int result = task_start(serve_stub, stub);
    if (result == 0)
        take_descriptor(&fd);
    return result;
}

static const struct stub *find(const struct stub *wanted)
{
    for (size_t i = 0; i < stub_count; i++)
        if (stubs[i].way == wanted->way && stubs[i].datagram == wanted->datagram &&
            stubs[i].shared == wanted->shared && stubs[i].rank == wanted->rank &&
            IN6_ARE_ADDR_EQUAL(&stubs[i].server, &wanted->server))
            return &stubs[i];
    return NULL;
}

int stub_address(struct gate *gate, const struct connection *connection, struct address *out)
{
    HOLD(&lock);
    struct stub wanted = {gate, connection->way, connection->datagram,
                          .server = address_endpoint(&connection->peer).address,
                          .rank = label_rank(connection->label)};
    const struct stub *stub = find(&wanted);

    /* An address that has a name is more likely being sorted than asked. */
    if (!stub && (wanted.way == WAY_SINK || !wanted.datagram || *connection->host ||
                  server_count == MOST_SERVERS)) {
        wanted.shared = true;
        wanted.server = address_loopback(&wanted.server);
        stub = find(&wanted);
    }
    if (!stub && stub_count == MOST_STUBS)
        return -ENOBUFS;
    if (!stub) {
        stubs[stub_count] = wanted;
        int result = open_stub(&stubs[stub_count]);
        if (result < 0)
            return result;
        stub = &stubs[stub_count++];
        server_count += !wanted.shared;
    }
    *out = address_encode(connection->peer.any.sa_family == AF_INET6 ? AF_INET6 : AF_INET,
                          &stub->bound.address, stub->bound.port);
    return 0;
}

bool stub_is_at(const struct contact *contact)
{
    HOLD(&lock);

    for (const struct stub *stub = stubs; stub < stubs + stub_count; stub++)
        if (stub->datagram == contact->datagram && stub->bound.port == contact->endpoint.port &&
            IN6_ARE_ADDR_EQUAL(&stub->bound.address, &contact->endpoint.address))
            return true;
    return false;
}

void stub_disguise(const struct connection *connection, struct address *source)
{
    HOLD(&lock);
    struct endpoint from = address_endpoint(source), peer = address_endpoint(&connection->peer);

    for (size_t i = 0; i < stub_count; i++) {
        const struct stub *stub = &stubs[i];

        if (stub->datagram && stub->bound.port == from.port &&
            IN6_ARE_ADDR_EQUAL(&stub->bound.address, &from.address))
            *source = address_encode(source->any.sa_family,
                                     stub->shared ? &peer.address : &stub->server, DNS_PORT);
    }
}

static bool any_arrivals(void)
{
    HOLD(&lock);

    for (size_t i = 0; i < stub_count; i++)
        if (has_arrivals(&stubs[i], 0))
            return true;
    return false;
}

/* What their clients have sent can still be read. */
static void stop_waiting_for_clients(void)
{
    HOLD(&lock);

    for (struct dns_exchange *idler = TAILQ_FIRST(&idlers); idler; idler = TAILQ_NEXT(idler, link))
        shutdown(idler->fd, SHUT_RD);
}

/* Each is read in the order that work passes through them, so that none slips by. */
static bool all_recorded(void)
{
    if (any_arrivals())
        return false;

    unsigned open = exchanges[false] + exchanges[true];
    return open <= lookups_abandoned();
}

void stubs_stop(void)
{
    int64_t deadline = clock_milliseconds() + STOP_MILLISECONDS;

    lookups_stop();
    while (!all_recorded() && clock_milliseconds() < deadline) {
        stop_waiting_for_clients();
        usleep(100);
    }
}
