/* Decides whom a UDP socket hears from. */
#include "supervisor/calls/net/udp.h"

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/listeners.h"
#include "supervisor/gate/peers.h"
#include "supervisor/network/held_ports.h"
#include "supervisor/network/senders.h"
#include <fnmatch.h>

static const struct in6_addr ipv4_any = {.s6_addr = {[10] = 0xff, 0xff}};

/* On whichever port the kernel chooses. Nobody is asked, since most such sockets are clients. */
static bool may_listen(const struct call *call, const struct in6_addr *address)
{
    return gate_may_listen(&call->inquiry, &(struct endpoint){.address = *address});
}

struct outcome udp_create(struct call *call, int domain)
{
    const struct gate *gate = call->inquiry.gate;
    int type = call_int(call, ROLE_MODE);

    if (gate->observing || may_listen(call, domain == AF_INET ? &ipv4_any : &in6addr_any))
        return outcome_continue();

    AUTO_CLOSE int fd = or_errno(socket(domain, type | SOCK_CLOEXEC, 0));
    int result = fd < 0 ? fd : senders_restrict(fd);

    call->lingering_matters = true;
    return result < 0 ? outcome_of(result)
                      : call_give(call, take_descriptor(&fd), type & SOCK_CLOEXEC);
}

bool udp_wants_any_port(const struct call *call, const struct socket *socket,
                        const struct endpoint *at)
{
    static const char browsers[] = "@(chrom*|headless_shell|msedge|brave|electron|Cypress)";
    int is_shared = true; /* as for multicast DNS, where the number matters */

    if (!socket_is_udp(socket) || !address_is_unspecified(&at->address) ||
        fnmatch(browsers, path_base_name(call->thread->exe), FNM_EXTMATCH) != 0)
        return false;
    getsockopt(socket->fd, SOL_SOCKET, SO_REUSEADDR, &is_shared, &(socklen_t){sizeof is_shared});
    return !is_shared;
}

int udp_bind(struct call *call, const struct socket *socket, const struct address *address)
{
    const struct gate *gate = call->inquiry.gate;
    const struct endpoint at = address_endpoint(address);
    const struct in6_addr loopbacks[] = {address_loopback(&ipv4_any), in6addr_loopback};
    bool open = at.port || may_listen(call, &at.address) || !senders_are_restricted(socket->fd);
    bool hears[COUNT_OF(loopbacks)];

    if (gate->observing)
        return or_errno(bind(socket->fd, &address->any, address->length));
    for (size_t i = 0; i < COUNT_OF(loopbacks); i++)
        hears[i] = address_is_unspecified(&at.address) && may_listen(call, &loopbacks[i]);

    int result =
        held_ports_bind(gate->grants, socket->fd, address, !open && !hears[0] && !hears[1]);
    if (result < 0)
        return result;
    /* A disconnect takes away a port that the kernel chose, and the address can then change. */
    if (open)
        return at.port ? senders_admit_all(socket->fd) : senders_admit_to(socket->fd, &at.address);

    call->inquiry.record.reason =
        "it receives from those that it sends to, and where it may listen";
    for (size_t i = 0; i < COUNT_OF(loopbacks) && result == 0; i++)
        result = hears[i] ? senders_admit_to(socket->fd, &loopbacks[i]) : 0;
    return result;
}

/* The server may be another run's, which can end while the client's socket lives on. */
static bool claim_port(const struct gate *gate, const struct endpoint *port, int client)
{
    return held_ports_claim(port, client) ||
           held_ports_take_over(gate->grants, port, peers_borrow_port(gate->peers, port), client);
}

static int keep_own(struct call *call, const struct socket *socket, enum purpose purpose,
                    const struct contact *contact)
{
    /* Said here, or the datagram would be dropped without a word. */
    if (held_ports_is_deaf(&contact->endpoint) && senders_are_restricted(socket->fd))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED,
                           "no rule lets the run's socket there listen; listen=localhost would");
    /* An outsider could share the port up to the moment that it is claimed. */
    if (purpose == PURPOSE_CONNECT &&
        !(claim_port(call->inquiry.gate, &contact->endpoint, socket->fd) &&
          listeners_are_own(call->inquiry.gate, contact, call_rank(call))))
        return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED,
                           "the port could pass to an outsider, so it needs a connect rule");
    /* The server's reply is then to a socket of the run's own, even if that was never bound. It
     * hears only from those that it sends to, who may have fewer rights. */
    if (address_of_socket(socket->fd).v4.sin_port == 0)
        grants_adopt(call->inquiry.gate->grants, CREATION_SOCKET, &socket->inode,
                     sizeof socket->inode,
                     senders_are_restricted(socket->fd) ? UNDER_EVERYTHING : call_rank(call));
    return 0;
}

static bool reaches_many(const struct in6_addr *address)
{
    uint32_t ipv4 = ntohl(address->s6_addr32[3]);

    if (!IN6_IS_ADDR_V4MAPPED(address))
        return IN6_IS_ADDR_MULTICAST(address);
    return IN_MULTICAST(ipv4) || ipv4 == INADDR_BROADCAST;
}

/* A TFTP server, for one, answers from another port than it was asked on. */
static bool may_use_any_port(const struct call *call, const struct endpoint *peer)
{
    struct contact contact = {.endpoint.address = peer->address, .datagram = true};

    return gate_preview(&call->inquiry, &contact).verdict == VERDICT_ALLOW;
}

static int admit_replies(struct call *call, const struct socket *socket, struct endpoint peer,
                         enum way way)
{
    if (reaches_many(&peer.address))
        return senders_admit(socket->fd, &(struct endpoint){.port = peer.port});
    if (way == WAY_SINK || peer.port == 0 || senders_include(socket->fd, &peer))
        return 0;

    /* A server on every address answers from the first of loopback, whichever was asked. */
    const struct endpoint first = {.address = address_loopback(&peer.address), .port = peer.port};
    bool is_other =
        address_is_loopback(&peer.address) && !IN6_ARE_ADDR_EQUAL(&first.address, &peer.address);
    int result = is_other ? senders_admit(socket->fd, &first) : 0;

    if (way == WAY_DIRECT && may_use_any_port(call, &peer))
        peer.port = 0;
    return result < 0 ? result : senders_admit(socket->fd, &peer);
}

int udp_prepare(struct call *call, const struct socket *socket, const struct address *address,
                enum purpose purpose, const struct destination *destination)
{
    const char *rule = call->inquiry.record.rule;

    if (call->inquiry.gate->observing)
        return 0;

    int result = rule && text_equal(rule, RULE_OWN)
                     ? keep_own(call, socket, purpose, &destination->contact)
                     : 0;
    if (result < 0 || address->any.sa_family == AF_UNIX)
        return result;
    return admit_replies(call, socket, address_endpoint(address), destination->way);
}
