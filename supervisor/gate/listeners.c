/* Who is listening on this machine. */
#include "supervisor/gate/listeners.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

#include "supervisor/gate/grants.h"
#include "supervisor/gate/peers.h"

struct listener_search {
    struct grants *grants;
    const struct peers *peers; /* or NULL */
    const struct contact *contact;
    uint64_t rank;
    unsigned own;
    bool stranger; /* or the kernel would not say */
};

typedef bool match_function(const struct nlmsghdr *reply, const struct contact *contact,
                            ino_t *inode);

static bool matches_address(const struct nlmsghdr *reply, const struct contact *contact,
                            ino_t *inode)
{
    const struct endpoint *endpoint = &contact->endpoint;
    const struct inet_diag_msg *socket = NLMSG_DATA(reply);
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    if (socket->idiag_family == AF_INET)
        address.s6_addr32[3] = socket->id.idiag_src[0];
    else
        memcpy(&address, socket->id.idiag_src, sizeof address);

    *inode = socket->idiag_inode;
    if (ntohs(socket->id.idiag_sport) != endpoint->port)
        return false;
    if (socket->idiag_family == AF_INET && !IN6_IS_ADDR_V4MAPPED(&endpoint->address))
        return false;
    if (!address_is_unspecified(&address))
        return IN6_ARE_ADDR_EQUAL(&address, &endpoint->address);
    if (socket->idiag_family == AF_INET || !IN6_IS_ADDR_V4MAPPED(&endpoint->address))
        return true;

    /* "::" takes IPv4 connections too, unless it is set not to. */
    size_t left = reply->nlmsg_len - NLMSG_LENGTH(sizeof *socket);
    for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == INET_DIAG_SKV6ONLY)
            return !*(const char *)RTA_DATA(part);
    return true;
}

static bool matches_name(const struct nlmsghdr *reply, const struct contact *contact, ino_t *inode)
{
    const struct unix_diag_msg *socket = NLMSG_DATA(reply);
    const struct rtattr *part = (const void *)(socket + 1);

    *inode = socket->udiag_ino;
    /* An accepted connection bears its listener's name. Type and name are unique to one socket. */
    return socket->udiag_type == contact->type &&
           (contact->datagram || socket->udiag_state == TCP_LISTEN) &&
           reply->nlmsg_len >= NLMSG_LENGTH(sizeof *socket + sizeof *part) &&
           part->rta_type == UNIX_DIAG_NAME && RTA_PAYLOAD(part) == contact->abstract_length &&
           memcmp(RTA_DATA(part), contact->abstract, contact->abstract_length) == 0;
}

static void count_socket(struct listener_search *census, ino_t inode)
{
    if (grants_own(census->grants, CREATION_PORT_HOLD, &inode, sizeof inode, 0))
        return;

    enum peer_reply is_own =
        grants_own(census->grants, CREATION_SOCKET, &inode, sizeof inode, census->rank)
            ? PEER_YES
            : peers_own_socket(census->peers, inode, census->rank);
    census->own += is_own == PEER_YES;
    census->stranger |= is_own == PEER_NO;
}

/* Returns whether the list was read to its end. */
static bool count(struct listener_search *census, const void *query, size_t length,
                  match_function *matches)
{
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    alignas(struct nlmsghdr) char replies[8192];
    struct nlmsghdr header = {
        .nlmsg_len = (uint32_t)NLMSG_LENGTH(length),
        .nlmsg_type = SOCK_DIAG_BY_FAMILY,
        .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
    };

    memcpy(mempcpy(replies, &header, sizeof header), query, length);
    if (fd < 0 || send(fd, replies, header.nlmsg_len, 0) < 0)
        return false;

    for (ssize_t left; (left = recv(fd, replies, sizeof replies, 0)) > 0;) {
        for (struct nlmsghdr *reply = (void *)replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            ino_t inode;

            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_type == NLMSG_DONE && *(int *)NLMSG_DATA(reply) == 0;
            if (matches(reply, census->contact, &inode))
                count_socket(census, inode);
        }
    }
    return false;
}

static bool count_family(struct listener_search *census, uint8_t family)
{
    bool datagram = census->contact->datagram;
    struct inet_diag_req_v2 query = {
        .sdiag_family = family,
        .sdiag_protocol = datagram ? IPPROTO_UDP : IPPROTO_TCP,
        .idiag_states = datagram ? UINT32_MAX : 1 << TCP_LISTEN,
        .id.idiag_sport = htons((uint16_t)census->contact->endpoint.port),
    };

    return count(census, &query, sizeof query, matches_address);
}

static struct listener_search take_census(struct grants *grants, const struct peers *peers,
                                          const struct contact *contact, uint64_t rank)
{
    struct listener_search census = {grants, peers, contact, .rank = rank};
    struct unix_diag_req query = {
        .sdiag_family = AF_UNIX, .udiag_states = UINT32_MAX, .udiag_show = UDIAG_SHOW_NAME};
    bool complete;

    if (contact->endpoint.type == ENDPOINT_ABSTRACT)
        complete = count(&census, &query, sizeof query, matches_name);
    else
        complete = address_is_loopback(&contact->endpoint.address) &&
                   count_family(&census, AF_INET) && count_family(&census, AF_INET6);
    census.stranger |= !complete;
    return census;
}

bool listeners_are_own(const struct gate *gate, const struct contact *contact, uint64_t rank)
{
    struct listener_search census = take_census(gate->grants, gate->peers, contact, rank);

    return census.own > 0 && !census.stranger;
}

bool listeners_exist(struct grants *grants, const struct contact *contact)
{
    struct listener_search census = take_census(grants, NULL, contact, 0);

    return census.own > 0 || census.stranger;
}
