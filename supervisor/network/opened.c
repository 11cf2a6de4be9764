/* Connections that are opened to judge their requests. */
#include "supervisor/network/opened.h"

#include <netinet/tcp.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "helpers/exchange.h"
#include "supervisor/network/http_helper.h"
#include "supervisor/network/opened_secrets.h"
#include "supervisor/workers/task.h"

enum {
    SILENT_MILLISECONDS = 200,
    REFRESH_MILLISECONDS = 20000,
    STOP_MILLISECONDS = 5000,
    IDLE_SECONDS = 60,
    CONVINCED_SIZE = 16 << 10,
};

#define NO_CONNECTIONS                        \
    {                                         \
        .value_size = sizeof(struct opened *) \
    }
#define TRUST_REMEDY                                                                            \
    "point it at the roots in $SSL_CERT_FILE, or if it takes only its own, allow this host by " \
    "connect and name it in no request rule"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map connections = NO_CONNECTIONS;
static uint32_t last_id;
static bool accepting;
static atomic_bool listening, stopping;
static atomic_uint unrecorded; /* connections */
/* The programs that have sent a request over TLS, and so trust the CA: a string list. */
static struct buffer convinced = {.limit = CONVINCED_SIZE};

static struct opened *find(uint32_t id, bool remove)
{
    HOLD(&lock);
    struct opened **place = map_find(&connections, &id, sizeof id), *opened = place ? *place : NULL;

    if (opened && remove)
        map_remove(&connections, &id, sizeof id);
    return opened;
}

static void record_begin(struct connection_record *logged, const struct opened *opened,
                         const char *op)
{
    connection_record_begin(logged, opened->gate, &opened->connection, op);
    if (*opened->handover.host)
        logged->inquiry.record.host = opened->handover.host;
    if (opened->proxy) {
        logged->inquiry.record.proxy_port = stated(logged->inquiry.record.port);
        logged->inquiry.record.port = opened->handover.port;
    }
}

static void record_failure(struct opened *opened, const char *reason)
{
    struct connection_record logged;

    if (opened->failed)
        return;
    opened->failed = true;
    record_begin(&logged, opened, "connect");
    connection_record_end(&logged, gate_refuse(&logged.inquiry, EACCES, RULE_REFUSED, reason));
}

/* A program may also hang up because it no longer needs the connection. */
static void take_failure(struct opened *opened, enum link_failure failure, const char *cause)
{
    if (failure == FAILURE_REJECTED)
        record_failure(opened, "the program rejected the certificate by which sysgate reads its "
                               "requests; " TRUST_REMEDY);
    else if (failure != FAILURE_HUNG_UP)
        record_failure(opened, cause);
    else if (!string_list_has(&convinced, opened->connection.exe))
        record_failure(opened, "the program hung up on the certificate by which sysgate reads its "
                               "requests; if it does not trust that, " TRUST_REMEDY);
}

static void close_opened(struct opened *opened, const struct http_report *report)
{
    struct connection_record logged;

    opened_requests_abandon(opened);
    connection_record_begin(&logged, opened->gate, &opened->connection, "transfer");
    gate_grant(&logged.inquiry, opened->connection.rule);
    logged.inquiry.record.sent = stated((int64_t)(opened->traffic.sent + report->sent));
    logged.inquiry.record.received = stated((int64_t)(opened->traffic.received + report->received));
    connection_record_end(&logged, -report->status);
    opened_release(opened);
    unrecorded--;
}

/* A client's pings end at the helper, and a close looks like a half-close until a write. */
static void keep_alive(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){IDLE_SECONDS}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

/* Only by address, since a unix socket's path may lead elsewhere by now. */
static int dial(const struct address *server)
{
    int family = server->any.sa_family;
    AUTO_CLOSE int fd = family == AF_INET || family == AF_INET6
                            ? socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                            : -1;

    if (fd < 0 || (connect(fd, &server->any, server->length) < 0 && errno != EINPROGRESS))
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    keep_alive(fd);
    return take_descriptor(&fd);
}

static bool redial(struct opened *opened)
{
    const struct order order = {ORDER_REDIAL, .link = opened->id};
    const struct span parts[2] = {{opened->tunnel.data, opened->tunnel.length}};

    if (opened->redials == 0)
        return false;
    opened->redials--;

    AUTO_CLOSE int fd = dial(&opened->server);
    if (fd < 0 || http_helper_order(&order, parts, &fd, 1) < 0)
        http_helper_order(&order, parts, NULL, 0);
    return true;
}

/* False if the report cannot be true. */
static bool take_report(const struct checked_report *heard)
{
    const struct http_report *report = &heard->report;
    struct opened *opened = find(report->link, report->kind == REPORT_CLOSED);

    if (!opened || report->kind == REPORT_AUTHORITY)
        return false;
    if (report->kind == REPORT_REQUEST) {
        if (opened->handover.tls)
            string_list_add_once(&convinced, opened->connection.exe);
        return opened_request_begin(opened, heard);
    }
    if (report->kind == REPORT_REDIAL)
        return redial(opened);
    if (report->kind == REPORT_TOKENS)
        return opened_request_renew(opened, heard);
    if (report->kind == REPORT_DONE)
        opened_request_end(opened, heard);
    else if (report->kind == REPORT_FAILURE)
        take_failure(opened, report->status, *heard->texts);
    else
        close_opened(opened, report);
    return true;
}

static struct map stop_accepting(void)
{
    HOLD(&lock);
    struct map left = connections;

    accepting = false;
    connections = (struct map)NO_CONNECTIONS;
    return left;
}

static bool abandon(void *value, void *reason)
{
    struct opened *opened = *(struct opened **)value;

    if (reason)
        record_failure(opened, reason);
    close_opened(opened, &(struct http_report){.status = ECONNABORTED});
    return false;
}

static void listen_to_helper(void *unused)
{
    (void)unused;
    for (struct checked_report heard; http_helper_hear(&heard);)
        if (!take_report(&heard))
            http_helper_distrust(helper_failure(-EBADMSG));

    AUTO_FREE char *reason = must_format("the HTTP helper failed: %s", http_helper_stop());
    struct map left = stop_accepting();
    map_sweep(&left, abandon, stopping ? NULL : reason);
    map_free(&left);
    listening = false;
}

int opened_prepare(struct error *error)
{
    int result = http_helper_start(error);
    HOLD(&lock);

    if (result < 0 || listening)
        return result;
    /* The thread needs the lock before it can clear either. */
    result = task_start(listen_to_helper, NULL);
    accepting = result == 0;
    listening = accepting;
    return result < 0 ? error_system(error, result, "cannot listen to the HTTP helper") : 0;
}

/* The kernel reaches an address of this machine from that same address, or from loopback. */
static bool stays_on_machine(int fd, const struct address *server)
{
    const struct address source = address_of_socket(fd);
    struct in6_addr from = address_endpoint(&source).address, to = address_endpoint(server).address;

    return address_is_loopback(&from) || address_is_loopback(&to) || IN6_ARE_ADDR_EQUAL(&from, &to);
}

/* Returns its number, or 0 if there is no room. */
static uint32_t enrol(const struct inspection *inspection, int far, const struct traffic *traffic)
{
    HOLD(&lock);

    if (!accepting || connections.count >= MOST_LINKS || last_id == UINT32_MAX)
        return 0;

    struct opened *opened = must_allocate(1, sizeof *opened);
    *opened = (struct opened){++last_id,
                              inspection->gate,
                              .handover = inspection->handover,
                              .proxy = inspection->proxy,
                              .rewritten = inspection->rewritten,
                              .traffic = *traffic,
                              .holders = 1,
                              .requests.value_size = sizeof(void *)};
    connection_copy(&opened->connection, inspection->connection);
    opened->server.length = sizeof opened->server.storage;
    getpeername(far, &opened->server.any, &opened->server.length);
    opened->is_local = inspection->gate->vault && stays_on_machine(far, &opened->server);
    if (inspection->tunnel)
        buffer_add(&opened->tunnel, inspection->asked_for.data, inspection->asked_for.length);
    *(struct opened **)map_add(&connections, &opened->id, sizeof opened->id) = opened;
    unrecorded++;
    return opened->id;
}

int opened_hand_over(const struct inspection *inspection, int near, int far,
                     const struct traffic *traffic)
{
    const struct span parts[] = {{(const char *)&inspection->handover, sizeof inspection->handover},
                                 {inspection->unsent.data, inspection->unsent.length}};
    const int sockets[] = {near, far};
    uint32_t id = enrol(inspection, far, traffic);

    if (id == 0)
        return -EAGAIN;
    opened_secrets_share(inspection->gate->vault);
    keep_alive(near);
    keep_alive(far);

    /* After any other failure the helper is given up, and each connection recorded with why. */
    int result = http_helper_order(&(struct order){ORDER_OPEN, .link = id}, parts, sockets, 2);
    struct opened *unsent = result == -ETOOMANYREFS ? find(id, true) : NULL;
    if (!unsent)
        return 0;
    opened_release(unsent);
    unrecorded--;
    return result;
}

static void wait_while(bool (*condition)(void), int milliseconds)
{
    int64_t deadline = clock_milliseconds() + milliseconds;

    while (condition() && clock_milliseconds() < deadline)
        usleep(100);
}

static bool any_is_open(void)
{
    return unrecorded > 0;
}

static bool any_record_is_due(void)
{
    return listening || opened_requests_count() > 0;
}

static void await_refreshes(void)
{
    wait_while(opened_requests_are_refreshing, SILENT_MILLISECONDS);
    if (!opened_requests_are_refreshing())
        return;
    say("waiting for a login's renewed tokens, since the old ones are spent");
    wait_while(opened_requests_are_refreshing, REFRESH_MILLISECONDS);
    if (opened_requests_are_refreshing())
        say("no renewed tokens came, so you may have to log in again");
}

void opened_stop(void)
{
    if (any_is_open())
        http_helper_order(&(struct order){.kind = ORDER_FINISH}, (struct span[2]){0}, NULL, 0);
    await_refreshes();
    wait_while(any_is_open, STOP_MILLISECONDS);
    stopping = true;
    http_helper_stop();
    wait_while(any_record_is_due, STOP_MILLISECONDS);
}
