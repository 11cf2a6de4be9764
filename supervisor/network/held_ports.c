/* Holds the loopback ports of a run's UDP sockets. */
#include "supervisor/network/held_ports.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/mutex.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/listeners.h"
#include "supervisor/tracee/rlimit.h"
#include "supervisor/workers/task.h"

enum {
    MOST_HOLDS = 512,
    DESCRIPTORS_FOR_A_HOLD = 8, /* it takes two, and leaves the rest for other work */
    SWEEP_MICROSECONDS = 500000,
    SILENT_PORT = 1,
};

struct held_port {
    struct grants *grants; /* which know it for no listener */
    struct endpoint at;
    int socket;
    ino_t inode;
    int users; /* an epoll set, which a socket leaves by itself when its last copy is closed */
    bool claimed, deaf;
};

static const struct in6_addr ipv4_loopback = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct held_port holds[MOST_HOLDS];
static size_t count;
static bool sweeping;

static bool is_on(int fd, int level, int option)
{
    int value = 0;

    getsockopt(fd, level, option, &value, &(socklen_t){sizeof value});
    return value;
}

/* Two sockets can have one port if both say so at the moment that the second is bound. */
static int set_sharing(int fd, bool sharing)
{
    return or_errno(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){sharing}, sizeof(int)));
}

static bool add_user(const struct held_port *hold, int fd)
{
    return epoll_ctl(hold->users, EPOLL_CTL_ADD, fd, &(struct epoll_event){0}) == 0 ||
           errno == EEXIST;
}

static bool has_users(const struct held_port *hold)
{
    AS_SUPERVISOR;
    AUTO_BUFFER struct buffer members = {0};
    char path[48];

    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", hold->users);
    return file_read(AT_FDCWD, path, &members) < 0 || strstr(buffer_text(&members), "tfd:");
}

static void release(struct held_port *hold)
{
    close_descriptor(&hold->socket);
    close_descriptor(&hold->users);
    grants_forget(hold->grants, CREATION_PORT_HOLD, &hold->inode, sizeof hold->inode);
}

/* Those on one port, or with 0 on all. */
static void release_unused(int port)
{
    for (size_t i = count; i-- > 0;) {
        if ((!port || holds[i].at.port == port) && !has_users(&holds[i])) {
            release(&holds[i]);
            holds[i] = holds[--count];
        }
    }
}

static bool sweep_once(void)
{
    HOLD(&lock);

    release_unused(0);
    sweeping = count > 0;
    return sweeping;
}

static void sweep(void *context)
{
    (void)context;
    do
        usleep(SWEEP_MICROSECONDS);
    while (sweep_once());
}

static struct held_port *find(const struct endpoint *at)
{
    for (size_t i = 0; i < count; i++)
        if (holds[i].at.port == at->port && IN6_ARE_ADDR_EQUAL(&holds[i].at.address, &at->address))
            return &holds[i];
    return NULL;
}

static bool has_room(void)
{
    size_t most = rlimit_share_of_descriptors(DESCRIPTORS_FOR_A_HOLD);

    most = MIN(most, MOST_HOLDS);
    if (count >= most)
        release_unused(0);
    return count < most;
}

/* Connected to where nothing sends from, so that the kernel passes it over as if it were not there.
 */
static bool take_port(struct held_port *hold)
{
    int domain = IN6_IS_ADDR_V4MAPPED(&hold->at.address) ? AF_INET : AF_INET6;
    struct address own = address_encode(domain, &hold->at.address, hold->at.port);
    struct address nobody = address_encode(domain, &hold->at.address, SILENT_PORT);
    struct stat status;

    hold->socket = socket(domain, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    hold->users = epoll_create1(EPOLL_CLOEXEC);
    if (hold->socket < 0 || hold->users < 0 || fstat(hold->socket, &status) < 0)
        return false;
    hold->inode = status.st_ino;
    grants_adopt(hold->grants, CREATION_PORT_HOLD, &hold->inode, sizeof hold->inode, 0);
    return set_sharing(hold->socket, true) == 0 && bind(hold->socket, &own.any, own.length) == 0 &&
           connect(hold->socket, &nobody.any, nobody.length) == 0;
}

/* If this fails, the port cannot be claimed, and connecting to it needs a rule. */
static void hold_beside(struct grants *grants, int fd, const struct in6_addr *address, int port,
                        bool deaf)
{
    struct held_port fresh = {
        grants, {.address = *address, .port = port}, .socket = -1, .users = -1};
    struct held_port *hold = find(&fresh.at);

    if (!hold && has_room() && take_port(&fresh))
        *(hold = &holds[count++]) = fresh;
    else
        release(&fresh);
    if (!hold)
        return;
    hold->deaf = deaf;
    add_user(hold, fd);
    if (!sweeping)
        sweeping = task_start(sweep, NULL) == 0;
}

static void hold_all_beside(struct grants *grants, int fd, bool deaf)
{
    struct address bound = address_of_socket(fd);
    struct endpoint at = address_endpoint(&bound);

    if (address_is_loopback(&at.address))
        hold_beside(grants, fd, &at.address, at.port, deaf);
    if (!address_is_unspecified(&at.address))
        return;
    if (!IN6_IS_ADDR_V4MAPPED(&at.address))
        hold_beside(grants, fd, &in6addr_loopback, at.port, deaf);
    if (!is_on(fd, IPPROTO_IPV6, IPV6_V6ONLY))
        hold_beside(grants, fd, &ipv4_loopback, at.port, deaf);
}

/* Whether a hold is on the port, and nothing else that the socket would natively collide with. */
static bool only_holds_are_in_the_way(int fd, const struct endpoint *wanted)
{
    bool shares = is_on(fd, SOL_SOCKET, SO_REUSEADDR) || is_on(fd, SOL_SOCKET, SO_REUSEPORT);
    bool found = false;

    for (const struct held_port *hold = holds; hold < holds + count; hold++) {
        bool ipv4 = IN6_IS_ADDR_V4MAPPED(&hold->at.address);
        bool overlaps = !address_is_unspecified(&wanted->address)
                            ? IN6_ARE_ADDR_EQUAL(&wanted->address, &hold->at.address)
                        : ipv4 ? !is_on(fd, IPPROTO_IPV6, IPV6_V6ONLY)
                               : !IN6_IS_ADDR_V4MAPPED(&wanted->address);

        if (hold->at.port != wanted->port || !overlaps)
            continue;
        if (!shares && listeners_exist(hold->grants,
                                       &(struct contact){.endpoint = hold->at, .datagram = true}))
            return false;
        found = true;
    }
    return found;
}

static void share_claimed(int port, bool sharing)
{
    for (size_t i = 0; i < count; i++)
        if (holds[i].at.port == port && holds[i].claimed)
            set_sharing(holds[i].socket, sharing);
}

int held_ports_bind(struct grants *grants, int fd, const struct address *address, bool deaf)
{
    HOLD(&lock);
    struct endpoint wanted = address_endpoint(address);
    bool was_sharing = is_on(fd, SOL_SOCKET, SO_REUSEADDR);

    if (wanted.port)
        release_unused(wanted.port);

    bool beside = wanted.port && only_holds_are_in_the_way(fd, &wanted);
    if (beside) {
        set_sharing(fd, true);
        share_claimed(wanted.port, true);
    }

    int result = or_errno(bind(fd, &address->any, address->length));
    if (beside)
        share_claimed(wanted.port, false);
    if (result == 0 && set_sharing(fd, true) == 0)
        hold_all_beside(grants, fd, deaf);
    set_sharing(fd, was_sharing);
    return result;
}

bool held_ports_claim(const struct endpoint *endpoint, int client)
{
    HOLD(&lock);
    struct held_port *hold = find(endpoint);

    if (!hold)
        return false;
    hold->claimed = true;
    return set_sharing(hold->socket, false) == 0 && add_user(hold, client);
}

bool held_ports_is_deaf(const struct endpoint *endpoint)
{
    HOLD(&lock);
    const struct held_port *hold = find(endpoint);

    return hold && hold->deaf;
}

int held_ports_lend(const struct endpoint *endpoint)
{
    HOLD(&lock);
    struct held_port *hold = find(endpoint);

    if (!hold)
        return -ENOENT;
    hold->claimed = true;
    return set_sharing(hold->socket, false) ?: or_errno(fcntl(hold->socket, F_DUPFD_CLOEXEC, 0));
}

bool held_ports_take_over(struct grants *grants, const struct endpoint *endpoint, int lent,
                          int client)
{
    if (lent < 0)
        return false;

    HOLD(&lock);
    struct held_port hold = {grants,
                             {.address = endpoint->address, .port = endpoint->port},
                             lent,
                             .users = epoll_create1(EPOLL_CLOEXEC),
                             .claimed = true};
    struct stat status;

    if (!has_room() || fstat(lent, &status) < 0 || !add_user(&hold, client)) {
        release(&hold);
        return false;
    }
    hold.inode = status.st_ino;
    grants_adopt(grants, CREATION_PORT_HOLD, &hold.inode, sizeof hold.inode, 0);
    holds[count++] = hold;
    if (!sweeping)
        sweeping = task_start(sweep, NULL) == 0;
    return true;
}
