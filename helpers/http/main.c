/*
 * The HTTP helper's process: one thread that takes the supervisor's orders and gives each link its
 * turn. It is a program of its own, so that sysgate itself never loads OpenSSL or nghttp2.
 */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/attachment.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "helpers/http/authority.h"
#include "helpers/http/exchange.h"
#include "helpers/http/handshake.h"
#include "helpers/http/redial.h"
#include "helpers/http/reports.h"
#include "helpers/http/secrets/table.h"
#include "helpers/openssl.h"
#include "helpers/process.h"

enum {
    BATCH = 64,
    SPARE_MEMORY = 8 << 20,
};

/* An event names a link by its number, which the supervisor starts at 1, and one of its wires. */
#define EVENT_OF(id, is_server) ((uint64_t)(id) << 1 | (is_server))

struct packet {
    struct order order;
    struct span bytes;
    int descriptors[2];
};

struct link_slot {
    struct link *link;
    size_t size; /* after its last turn */
    bool due;
};

static int events;
static struct map links = {.value_size = sizeof(struct link_slot)};
static struct queue due; /* the numbers of the links that have work */
static size_t held;      /* the sum of their sizes */
static struct secret_table secrets;

/* False if there is none now. The helper ends with the supervisor. */
static bool receive_order(struct packet *packet)
{
    static char bytes[LONGEST_HTTP_PACKET];
    union attachment attachment;
    struct iovec parts[] = {{&packet->order, sizeof packet->order}, {bytes, sizeof bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};

    attachment_expect(&attachment, &message, COUNT_OF(packet->descriptors));

    ssize_t length = recvmsg(HELPER_SOCKET, &message, 0);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length < (ssize_t)sizeof packet->order)
        _exit(0);
    packet->bytes = (struct span){bytes, (size_t)length - sizeof packet->order};
    for (size_t i = 0; i < COUNT_OF(packet->descriptors); i++)
        packet->descriptors[i] = attachment_at(&attachment, i);
    return true;
}

static struct link_slot *find(uint32_t id)
{
    return map_find(&links, &id, sizeof id);
}

static void make_due(struct link_slot *entry)
{
    if (!entry->due)
        queue_add(&due, &entry->link->id, sizeof entry->link->id);
    entry->due = true;
}

static void destroy(struct link *link)
{
    held -= find(link->id)->size;
    map_remove(&links, &link->id, sizeof link->id);
    link_destroy(link);
}

static bool watch(int fd, uint64_t name)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.u64 = name}};

    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void open_link(const struct packet *packet)
{
    uint32_t id = packet->order.link;
    struct link_slot *entry = map_add(&links, &id, sizeof id);
    struct handover handover;

    memcpy(&handover, packet->bytes.start, sizeof handover);
    entry->link = link_create(id, &handover, packet->descriptors,
                              (struct span){packet->bytes.start + sizeof handover,
                                            packet->bytes.length - sizeof handover});
    entry->link->secrets = &secrets;
    if (watch(packet->descriptors[0], EVENT_OF(id, false)) &&
        watch(packet->descriptors[1], EVENT_OF(id, true))) {
        make_due(entry);
        return;
    }
    link_report_failure(entry->link, FAILURE_REFUSED, "the HTTP helper has too many open files");
    destroy(entry->link);
}

static void take_server(struct link_slot *entry, const struct packet *packet)
{
    int fd = packet->descriptors[0];

    if (!entry || !watch(fd, EVENT_OF(entry->link->id, true)))
        close_descriptor(&fd);
    if (entry) {
        redial_take(entry->link, fd, packet->bytes);
        make_due(entry);
    }
}

static bool finish(void *value, void *context)
{
    struct link_slot *entry = value;

    (void)context;
    entry->link->finishing = true;
    make_due(entry);
    return true;
}

static void take_orders(void)
{
    for (struct packet packet; receive_order(&packet);) {
        struct link_slot *entry = find(packet.order.link);

        if (packet.order.kind == ORDER_OPEN) {
            open_link(&packet);
        } else if (packet.order.kind == ORDER_FINISH) {
            map_sweep(&links, finish, NULL);
        } else if (packet.order.kind == ORDER_SECRET) {
            table_add(&secrets, packet.order.status, packet.bytes);
        } else if (packet.order.kind == ORDER_REDIAL) {
            take_server(entry, &packet);
        } else if (entry) {
            exchange_settle(entry->link, &packet.order, packet.bytes);
            make_due(entry);
        }
    }
}

static void take_event(const struct epoll_event *event)
{
    struct link_slot *entry = find((uint32_t)(event->data.u64 >> 1));

    if (!entry)
        return;

    struct wire *wire = event->data.u64 & 1 ? &entry->link->server : &entry->link->client;
    bool hung_up = event->events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR);
    /* It is not read again after its end, so nothing else would find out. */
    if (event->events & EPOLLERR && wire->ended && wire == &entry->link->client)
        wire->error = ECONNRESET;
    wire->hung_up |= hung_up;
    wire->readable |= hung_up || event->events & EPOLLIN;
    wire->writable |= hung_up || event->events & EPOLLOUT;
    make_due(entry);
}

static bool weigh(void *value, void *context)
{
    struct link_slot *entry = value, *greediest = context;

    if (entry->size > greediest->size)
        *greediest = *entry;
    return true;
}

static void keep_within_memory(void)
{
    while (held > MOST_BUFFERED) {
        struct link_slot greediest = {0};

        map_sweep(&links, weigh, &greediest);
        link_report_failure(greediest.link, FAILURE_REFUSED,
                            "the run's connections hold more than 256 MiB that nobody has read");
        destroy(greediest.link);
    }
}

/* A link with more to do goes to the back, so an endless one stalls nobody. */
static void give_turns(void)
{
    uint32_t id;

    for (size_t turns = due.length / sizeof id; turns > 0; turns--) {
        memcpy(&id, queue_front(&due), sizeof id);
        queue_drop(&due, sizeof id);

        struct link_slot *entry = find(id);
        if (!entry)
            continue;
        entry->due = false;
        if (link_advance(entry->link))
            make_due(entry);
        held -= entry->size;
        entry->size = link_size(entry->link);
        held += entry->size;
        if (!entry->due && entry->link->stage == LINK_CLOSED)
            destroy(entry->link);
        keep_within_memory();
    }
}

/* Only while reports wait, or each that the supervisor reads would wake the helper. */
static void watch_supervisor(void)
{
    static bool for_room;

    if (for_room != reports_are_waiting()) {
        for_room = !for_room;
        epoll_ctl(events, EPOLL_CTL_MOD, HELPER_SOCKET,
                  &(struct epoll_event){.events = EPOLLIN | (for_room ? EPOLLOUT : 0)});
    }
}

static void serve(void)
{
    struct epoll_event ready[BATCH];

    while (reports_flush(HELPER_SOCKET)) {
        watch_supervisor();

        int count = epoll_pwait(events, ready, BATCH, due.length > 0 ? 0 : -1, NULL);
        for (int i = 0; i < count; i++) {
            if (ready[i].data.u64 == 0)
                take_orders();
            else
                take_event(&ready[i]);
        }
        give_turns();
    }
}

/* OpenSSL reads the system's settings here, while it can. No peer has been heard yet. */
static bool set_up(void)
{
    AUTO_BUFFER struct buffer roots = {0}, pem = {0};
    struct packet packet;

    if (!receive_order(&packet) || file_read_all(packet.descriptors[0], &roots) < 0)
        return false;
    close(packet.descriptors[0]);
    if (!openssl_start() || !handshake_prepare(&roots) || !authority_create(&pem))
        return false;
    report_add(&(struct http_report){.kind = REPORT_AUTHORITY}, pem.data, pem.length + 1);
    return true;
}

int main(void)
{
    struct rlimit files;

    prctl(PR_SET_NAME, HTTP_HELPER_NAME);
    prctl(PR_SET_DUMPABLE, 0);
    close(HELPER_EXTRA);
    signal(SIGPIPE, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Queues are freed whenever they run dry, which must not cost a system call each time. */
    mallopt(M_MMAP_THRESHOLD, SPARE_MEMORY);
    mallopt(M_TRIM_THRESHOLD, SPARE_MEMORY);

    events = epoll_create1(EPOLL_CLOEXEC);
    if (!set_up() || fcntl(HELPER_SOCKET, F_SETFL, O_NONBLOCK) < 0 ||
        epoll_ctl(events, EPOLL_CTL_ADD, HELPER_SOCKET, &(struct epoll_event){.events = EPOLLIN}) <
            0 ||
        helper_confine_carrier() < 0)
        _exit(EXIT_OWN_FAILURE);
    serve();
    _exit(0);
}
