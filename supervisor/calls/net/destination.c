/*
 * Judges where a connect or a send is going, and chooses the way there. A unix socket is judged and
 * reached directly. For an internet address, the first row that fits is the outcome:
 *
 *     the destination                       the call                  recorded
 *     a stub's own port, under a section    EACCES                    now
 *     a rewritten host, but not port 53     TCP: WAY_RELAY, unread    now, with the target
 *                                           UDP: WAY_DIRECT
 *     any other port of a made-up address   ECONNREFUSED              now
 *     port 53, whatever the rules say       WAY_STUB                  each query, by lookup.c
 *     a UDP connect that is not allowed,    WAY_SINK                  each datagram, by stub.c
 *       but may be a resolver's sorting;
 *       or to port 443 by a name rule
 *     a loopback port on which nobody       ECONNREFUSED, as natively now, as no denial
 *       listens, if no rule covers it
 *     denied, or asked about and refused    the gate's error          now
 *     a UDP send to port 443 by a name      EACCES                    now
 *     TCP that only a name allows, or to    WAY_RELAY                 now; inspect.c adds what
 *       the environment's proxy                                       the first bytes name
 *     anything else                         WAY_DIRECT                now
 *
 * A stub and the sink make the call succeed with no verdict, because nothing has left yet: the
 * verdict falls on what is then sent. Under `observe` nothing goes to the sink.
 */
#include "supervisor/calls/net/destination.h"

#include "base/memory.h"
#include "base/text.h"
#include "supervisor/calls/net/udp.h"
#include "supervisor/gate/listeners.h"
#include "supervisor/gate/requests.h"
#include "supervisor/network/proxy.h"
#include "supervisor/network/redirect.h"
#include "supervisor/network/stub.h"

enum {
    QUIC_PORT = 443
};

static int pin_socket_file(struct call *call, const struct route *route)
{
    HOLD_NAMES(HOLD_SHARED);

    resolved_clear(&call->resolved[0]);

    int result = call_walk(call, 0, route, KIND_CONNECT);
    return result ?: resolved_pin(&call->resolved[0]);
}

/* The socket file is pinned, and reached through the pin, so its name can change freely after. */
static int permit_path(struct call *call, const struct socket *socket, struct contact *contact,
                       struct address *address)
{
    struct resolved_path *resolved = &call->resolved[0];
    const struct route route = {AT_FDCWD, contact->endpoint.name,
                                WALK_FOLLOW | (contact->granted_by ? WALK_TARGET : 0), 0};

    int result = pin_socket_file(call, &route);
    if (result < 0)
        return result;

    /* The run could have put a link there, so a rewrite grants nothing beyond one. */
    if (!text_equal(resolved_text(resolved), route.text))
        contact->granted_by = NULL;
    contact->resolved = resolved;
    contact->endpoint.name = resolved_text(resolved);
    socket_describe(call, socket, &contact->endpoint);
    *address = address_of_path(handle_of(resolved->object).path);
    /* Anything but a socket is left to fail as it does natively. */
    return resolved_is(resolved, S_IFSOCK) ? gate_contact(&call->inquiry, KIND_CONNECT, contact)
                                           : 0;
}

/* The unspecified address means this machine, by an address that the socket's state would choose.
 */
static void specify(struct endpoint *endpoint, struct address *address)
{
    endpoint->address = address_loopback(&endpoint->address);
    if (address->any.sa_family == AF_INET6)
        address->v6.sin6_addr = endpoint->address;
    else
        address->v4.sin_addr.s_addr = endpoint->address.s6_addr32[3];
}

struct connection destination_connection(const struct call *call, const struct socket *socket,
                                         const struct destination *destination)
{
    struct connection connection = {
        .way = destination->way,
        .inode = socket->inode,
        .datagram = destination->contact.datagram,
        .peer = destination->peer,
        .source = destination->source,
        .rule = call->inquiry.record.rule,
        .opening = destination->contact.opening,
        .by_address = !destination->contact.by_name && !destination->contact.proxy,
        .pid = call->thread->pid,
        .exe = call->thread->exe,
        .label = call->thread->label,
        .job = call->thread->job,
    };

    memcpy(connection.host, destination->contact.host, sizeof connection.host);
    return connection;
}

void destination_introduce(const struct call *call, const struct socket *socket,
                           const struct destination *destination)
{
    struct connection connection = destination_connection(call, socket, destination);
    struct address own = address_ensure_bound(socket->fd);

    if (connection.way == WAY_STUB)
        connection.host[0] = '\0'; /* a look-up's record is about the name that it asks for */
    connection_remember(&connection);
    connection_note_port(&connection, address_endpoint(&own).port);
}

static bool hides_name(const struct call *call, const struct contact *contact)
{
    bool by_name = contact->by_name && contact->endpoint.port == QUIC_PORT;

    return contact->datagram && (by_name || contact->opening >= OPENING_IF_WEB) &&
           !call->inquiry.gate->observing;
}

/* Resolvers sort their answers by connecting a UDP socket to each, which sends nothing. */
static bool may_be_sorting(const struct inquiry *inquiry, const struct contact *contact,
                           const struct ruling *ruling)
{
    if (contact->endpoint.port == 0)
        return true;
    if (ruling->verdict == VERDICT_DENY && !ruling->by_default)
        return false;
    if (address_is_loopback(&contact->endpoint.address))
        return !listeners_exist(inquiry->gate->grants, contact);
    return *contact->host;
}

/* What sorting wants to know: whether there is a route, and from which address. */
static int check_route(struct destination *destination)
{
    const struct address *peer = &destination->peer;
    AUTO_CLOSE int fd = socket(peer->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || connect(fd, &peer->any, peer->length) < 0)
        return negative_errno();

    struct address source = address_of_socket(fd);
    destination->source = address_endpoint(&source).address;
    return 0;
}

/* Points `address` at a stub or the sink, and withdraws the call's record: they write their own. */
static int divert(struct call *call, const struct socket *socket, struct address *address,
                  struct destination *destination, enum way way)
{
    int result = way == WAY_SINK || (*destination->contact.host && destination->contact.datagram)
                     ? check_route(destination)
                     : 0;

    destination->way = way;
    call->inquiry.record.op = NULL;

    struct connection connection = destination_connection(call, socket, destination);
    return result < 0 ? result : stub_address(call->inquiry.gate, &connection, address);
}

/*
 * There is nothing to ask about. The client may be waiting for the run's own server to start, or
 * trying the other address of "localhost". No connection is tried, so one who listens a moment
 * later is not reached.
 */
static bool finds_nobody(const struct inquiry *inquiry, struct contact *contact)
{
    if (contact->datagram || !address_is_loopback(&contact->endpoint.address) ||
        inquiry->gate->observing)
        return false;

    struct ruling ruling = gate_preview(inquiry, contact);
    return ruling.verdict != VERDICT_ALLOW && ruling.by_default &&
           !listeners_exist(inquiry->gate->grants, contact);
}

static int permit_target(struct call *call, const struct socket *socket, struct address *address,
                         struct contact *target)
{
    bool v4 = IN6_IS_ADDR_V4MAPPED(&target->endpoint.address);

    if (target->endpoint.type == ENDPOINT_UNIX) {
        int result = target->datagram ? -ENOENT : permit_path(call, socket, target, address);

        return result == -ENOENT ? -ECONNREFUSED : result;
    }
    if (target->datagram && !v4 && socket->domain == AF_INET)
        return -ENETUNREACH;
    *address = address_encode(target->datagram ? socket->domain
                              : v4             ? AF_INET
                                               : AF_INET6,
                              &target->endpoint.address, target->endpoint.port);
    return gate_contact(&call->inquiry, KIND_CONNECT, target);
}

/* A section that keeps a process from a host keeps it from what stands in for that host. */
static int permit_source(struct call *call, const struct contact *contact)
{
    struct contact source = {contact->endpoint, contact->datagram, .rewritten = true};

    source.endpoint.name = *contact->host ? contact->host : NULL;
    return inquiry_under(&call->inquiry) ? gate_contact(&call->inquiry, KIND_CONNECT, &source) : 0;
}

/* The rewrite is what permits the target, though a deny on that still holds. */
static int redirect(struct call *call, const struct socket *socket, struct address *address,
                    struct destination *destination, const struct host_rewrite *rewrite)
{
    const struct contact *contact = &destination->contact;
    struct contact target = {rewrite->to, contact->datagram, .granted_by = rewrite->rule};
    struct record *record = &call->inquiry.record;

    if (target.endpoint.port < 0)
        target.endpoint.port = contact->endpoint.port;
    buffer_truncate(&call->seen[1], 0);
    endpoint_format(&call->seen[1], &target.endpoint);
    int result = permit_source(call, contact) ?: permit_target(call, socket, address, &target);

    socket_describe(call, socket, &contact->endpoint);
    free(call->inquiry.host);
    record->host = call->inquiry.host = *contact->host ? must_copy(contact->host) : NULL;
    record->path = NULL;
    record->to = call->seen[1].data;
    record->rule = result < 0 ? record->rule : rewrite->rule;
    call->inquiry.rewritten_by = rewrite->rule;
    destination->way = contact->datagram ? WAY_DIRECT : WAY_RELAY;
    destination->check = CHECK_NONE;
    destination->contact.opening = gate_opening(&call->inquiry, contact, record->host);
    if (result == 0 && contact->opening && hides_name(call, contact))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED, QUIC_REASON);
    return result;
}

static int refuse_made_up(struct call *call, struct contact *contact, const char *rule)
{
    gate_preview(&call->inquiry, contact); /* for the name */
    free(call->inquiry.host);
    call->inquiry.record.host = call->inquiry.host = must_copy(contact->host);
    call->inquiry.probing = contact->endpoint.port == 0;
    return gate_refuse(&call->inquiry, ECONNREFUSED, rule, LOST_PORT_REASON);
}

/* Its tests come in the order of the table at the top. */
static int permit_address(struct call *call, const struct socket *socket, struct address *address,
                          enum purpose purpose, struct destination *destination)
{
    struct contact *contact = &destination->contact;
    struct gate *gate = call->inquiry.gate;

    if (address_is_unspecified(&contact->endpoint.address)) {
        specify(&contact->endpoint, address);
        socket_describe(call, socket, &contact->endpoint);
    }
    destination->peer = *address;
    /* A stub knows its client by the port alone, which may last have been a process's with more
     * rights. */
    if (call_rank(call) && stub_is_at(contact))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED,
                           "that is sysgate's own name server; ask on port 53");

    const struct host_rewrite *rewrite =
        contact->endpoint.port == DNS_PORT ? NULL : redirect_find(gate, contact);
    if (rewrite && contact->endpoint.port != 0)
        return redirect(call, socket, address, destination, rewrite);

    const char *made_up_by = redirect_made_up(gate, &contact->endpoint.address);
    if (made_up_by)
        return refuse_made_up(call, contact, made_up_by);
    contact->proxy =
        !contact->datagram && proxy_is_at(gate->proxies, gate->host_names, &contact->endpoint);

    if (contact->endpoint.port == DNS_PORT || (contact->datagram && purpose == PURPOSE_CONNECT)) {
        /* This also fills in the contact's `host` and `by_name`, which divert() goes by. */
        struct ruling ruling = gate_preview(&call->inquiry, contact);

        if (contact->endpoint.port == DNS_PORT)
            return divert(call, socket, address, destination, WAY_STUB);
        if (hides_name(call, contact) ||
            (ruling.verdict != VERDICT_ALLOW && may_be_sorting(&call->inquiry, contact, &ruling))) {
            if (!gate->observing)
                return divert(call, socket, address, destination, WAY_SINK);
            call->inquiry.probing = true;
        }
    }

    if (finds_nobody(&call->inquiry, contact))
        return -ECONNREFUSED;

    int result = gate_contact(&call->inquiry, KIND_CONNECT, contact);
    if (result == 0 && hides_name(call, contact))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED, QUIC_REASON);
    if (!contact->datagram && (contact->by_name || contact->proxy || contact->opening))
        destination->way = WAY_RELAY;
    destination->check = contact->proxy ? CHECK_PROXY : CHECK_NAME;
    return result;
}

int destination_permit(struct call *call, const struct socket *socket, struct address *address,
                       enum purpose purpose, struct destination *destination)
{
    struct contact *contact = &destination->contact;

    *destination = (struct destination){.contact.datagram = socket->type == SOCK_DGRAM};
    int result =
        socket_decode(call, socket, address, purpose, &contact->endpoint, destination->name);
    if (result != ADDRESS_NAMED)
        return result;
    if (contact->endpoint.type == ENDPOINT_UNIX)
        return permit_path(call, socket, contact, address);
    if (contact->endpoint.type == ENDPOINT_ABSTRACT) {
        contact->type = socket->type;
        contact->abstract = address->local.sun_path;
        contact->abstract_length = address->length - offsetof(struct sockaddr_un, sun_path);
        return gate_contact(&call->inquiry, KIND_CONNECT, contact);
    }

    result = permit_address(call, socket, address, purpose, destination);
    if (result == 0 && socket_is_udp(socket))
        result = udp_prepare(call, socket, address, purpose, destination);
    if (result == 0 && destination->way == WAY_STUB && purpose == PURPOSE_SEND)
        destination_introduce(call, socket, destination);
    return result;
}
