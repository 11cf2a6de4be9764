/* bind and listen. */
#include <linux/openat2.h>
#include <netinet/tcp.h>

#include "base/memory.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/net/local_server.h"
#include "supervisor/calls/net/udp.h"
#include "supervisor/gate/grants.h"
#include "supervisor/resolve/name.h"
#include "supervisor/tracee/descriptor.h"

#define RULE_CLIENT "sysgate:client"

static int bind_to(const struct call *call, const struct socket *socket,
                   const struct address *address)
{
    int result = or_errno(bind(socket->fd, &address->any, address->length));

    if (result == 0 && socket_is_internet(socket) && address->v4.sin_port == 0)
        local_server_note_port(call, socket);
    return result;
}

static void adopt_socket(const struct call *call, const struct socket *socket)
{
    grants_adopt(call->inquiry.gate->grants, CREATION_SOCKET, &socket->inode, sizeof socket->inode,
                 call_rank(call));
}

/* Whether the path leads the supervisor, from where it stands now, to the folder that was judged.
 */
static bool leads_to(const char *path, const struct resolved_path *resolved)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *folder =
        slash ? must_copy_bytes(path, (size_t)(slash - path) + 1) : must_copy(".");
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, folder, O_PATH, 0, RESOLVE_NO_MAGICLINKS);
    struct stat found, judged;

    return fd >= 0 && fstat(fd, &found) == 0 && fstat(resolved->parent, &judged) == 0 &&
           same_file(&found, &judged);
}

/*
 * The socket keeps the string that it was bound with, and programs publish that. So the caller's
 * own is used wherever it is safe to, from the caller's working directory. Under a rewrite the next
 * best is the real path, by which a peer can at least answer.
 */
static int bind_in_place(struct call *call, const struct socket *socket,
                         const struct address *address, const char *path)
{
    const struct resolved_path *resolved = &call->resolved[0];
    AUTO_CLOSE int cwd = descriptor_pin(call->thread, AT_FDCWD);
    struct address by_name = address_of_path(resolved->name);
    struct address by_real_path = address_of_path(resolved_text(resolved));
    int result;

    if ((path[0] == '/' || fchdir(cwd) == 0) && leads_to(path, resolved) && !resolved->redirected)
        result = bind_to(call, socket, address);
    else if (resolved->redirected && resolved->path.length < sizeof address->local.sun_path &&
             leads_to(resolved_text(resolved), resolved))
        result = bind_to(call, socket, &by_real_path);
    else
        result = fchdir(resolved->parent) < 0 ? negative_errno() : bind_to(call, socket, &by_name);
    if (chdir("/") < 0 && result == 0)
        return negative_errno();
    return result;
}

/* For getsockname, which counts the NUL. */
static void remember_name(const struct call *call, const struct socket *socket, const char *path)
{
    struct connection connection = {.way = WAY_ALIAS,
                                    .inode = socket->inode,
                                    .peer = address_of_path(path),
                                    .exe = call->thread->exe};

    connection.peer.length++;
    connection_remember(&connection);
}

static int bind_path(struct call *call, const struct socket *socket, const struct address *address,
                     struct contact *contact)
{
    struct resolved_path *resolved = &call->resolved[0];
    const char *path = contact->endpoint.name;
    int result = call_lock_to_create(call, HOLD_ALONE);

    if (result == 0)
        result = call_walk(call, 0, &(struct route){AT_FDCWD, path, WALK_NAME, 0}, KIND_WRITE);
    if (result < 0)
        return result;
    if (resolved->dots || !resolved->missing)
        return -EADDRINUSE;
    if (resolved->missing != -ENOENT || strchr(resolved->name, '/'))
        return resolved->missing;

    contact->resolved = resolved;
    contact->endpoint.name = resolved_text(resolved);
    socket_describe(call, socket, &contact->endpoint);
    result = gate_contact(&call->inquiry, KIND_LISTEN, contact);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, ACT_NAMES | ACT_BINDS);
    if (result == 0)
        result = guarding_make(call, S_IFSOCK, NULL);
    if (result == 0)
        saving_note(call);
    if (result == 0)
        result = bind_in_place(call, socket, address, path);
    if (result == 0 && resolved->redirected)
        remember_name(call, socket, path);
    if (result == 0)
        grants_adopt_file(
            call->inquiry.gate->grants,
            open_resolving(resolved->parent, resolved->name, O_PATH | O_NOFOLLOW, 0, 0),
            call_rank(call));
    return result;
}

struct outcome handle_bind(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    struct address address = {0};
    struct contact contact = {0};
    char name[UNIX_NAME_SIZE];
    int result = socket_take(call, &socket);

    if (result == 0)
        result = socket_read_address(call, call_word(call, ROLE_ARGS),
                                     call_int(call, ROLE_ARGS_SIZE), &address);
    if (result == 0)
        result = socket_decode(call, &socket, &address, PURPOSE_BIND, &contact.endpoint, name);
    if (result == ADDRESS_NAMED && contact.endpoint.type == ENDPOINT_UNIX)
        return outcome_of(bind_path(call, &socket, &address, &contact));

    if (result == ADDRESS_NAMED && udp_wants_any_port(call, &socket, &contact.endpoint)) {
        contact.endpoint.port = address.v4.sin_port = 0;
        socket_describe(call, &socket, &contact.endpoint);
    }
    contact.any_port = local_server_may_be(call, &socket, &contact.endpoint);

    /* Clients bind to port 0 as well. If it turns out to be a server, listen() is judged. */
    if (result == ADDRESS_NAMED)
        result = contact.endpoint.type == ENDPOINT_ADDRESS && contact.endpoint.port == 0
                     ? gate_grant(&call->inquiry, RULE_CLIENT)
                     : gate_contact(&call->inquiry, KIND_LISTEN, &contact);
    if (result == 0) {
        socket_begin_move(&socket);
        result = socket_is_udp(&socket) ? udp_bind(call, &socket, &address)
                                        : bind_to(call, &socket, &address);
    }
    if (result == 0)
        adopt_socket(call, &socket);
    return outcome_of(result);
}

struct listening {
    struct call *call;
    const struct socket *socket;
    struct address judged;
    bool loopback_only;
};

static int permit_listening(struct listening *listening)
{
    struct call *call = listening->call;
    struct contact contact = {0};
    char name[UNIX_NAME_SIZE];
    int result = socket_decode(call, listening->socket, &listening->judged, PURPOSE_BIND,
                               &contact.endpoint, name);

    if (result != ADDRESS_NAMED)
        return result;
    if (contact.endpoint.type != ENDPOINT_UNIX) {
        contact.any_port =
            local_server_may_be(listening->call, listening->socket, &contact.endpoint);
        result = gate_contact(&call->inquiry, KIND_LISTEN, &contact);
        listening->loopback_only = contact.loopback_only && !call->inquiry.gate->observing;
        return result;
    }

    /* Its real path was judged when it was bound; this is only to name it in the record. */
    HOLD_NAMES(HOLD_SHARED);
    call_walk(call, 0, &(struct route){AT_FDCWD, name, 0, 0}, KIND_CONNECT);
    return gate_grant(&call->inquiry, RULE_OWN);
}

/*
 * Where the socket would listen. One that is unbound has no port yet, and one that was disconnected
 * reports a port that it no longer holds, so both are given one. On any other the bind fails.
 */
static struct address settle_address(const struct call *call, const struct socket *socket)
{
    struct address any_port = address_of_socket(socket->fd);

    any_port.v4.sin_port = 0;
    if (socket_is_internet(socket)) {
        /* With this option, the port would be chosen only by listen(). */
        setsockopt(socket->fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){0}, sizeof(int));
        bind_to(call, socket, &any_port);
    }
    return address_of_socket(socket->fd);
}

/* A connected socket reports the connection's address, which says nothing of where it is bound. */
static bool is_unconnected(const struct socket *socket)
{
    int state = socket_state(socket);

    return state == TCP_CLOSE || state == TCP_LISTEN;
}

/*
 * shutdown() is not trapped, and takes away a port that the kernel chose. A further listen() would
 * then choose another, so it is made only where that one would be permitted as well.
 */
static bool may_lose_port(const struct listening *listening)
{
    const struct gate *gate = listening->call->inquiry.gate;
    struct endpoint any_port = address_endpoint(&listening->judged);

    any_port.port = 0;
    return socket_state(listening->socket) == TCP_LISTEN && !gate->observing &&
           !gate_may_listen(&listening->call->inquiry, &any_port);
}

static int listen_as_judged(void *context)
{
    const struct listening *listening = context;
    const struct socket *socket = listening->socket;
    struct call *call = listening->call;
    bool only_backlog = may_lose_port(listening), unconnected = is_unconnected(socket);
    struct address now = settle_address(call, socket);

    if (!unconnected || memcmp(&now.storage, &listening->judged.storage, sizeof now.storage) != 0)
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED,
                           "the socket's address changed while it was being judged");
    if (listening->loopback_only && !local_server_confine(socket))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED,
                           "the socket cannot be kept to loopback; a rule on listen would open it "
                           "to other machines");
    if (!only_backlog)
        return or_errno(listen(socket->fd, call_int(call, ROLE_SIZE)));
    call->inquiry.record.reason = "the socket listens already, and keeps its backlog";
    return 0;
}

struct outcome handle_listen(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    int result = socket_take(call, &socket);

    if (result < 0 || socket.type == SOCK_DGRAM)
        return outcome_of(result < 0 ? result : -EOPNOTSUPP);
    if (!is_unconnected(&socket))
        return outcome_of(-EINVAL);

    struct listening listening = {call, &socket, .judged = settle_address(call, &socket)};
    result = permit_listening(&listening);
    if (result == 0 && socket_is_internet(&socket))
        grants_note_listener(call->inquiry.gate->grants, ntohs(listening.judged.v4.sin_port));
    if (result == 0)
        result = socket_hold_still(&socket, listen_as_judged, &listening);
    if (result == 0)
        adopt_socket(call, &socket);
    if (result == 0 && listening.loopback_only)
        local_server_announce(call);
    return outcome_of(result);
}
