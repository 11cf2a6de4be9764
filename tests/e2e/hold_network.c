/* Ways out through sockets. Each test has a network of its own, with nothing but loopback. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "tests/e2e/hold_way.h"

ISOLATED_SUITE(hold_network);

/* Rules permit nothing for the forbidden server, and connecting to the other. */
static struct server *forbidden;

static void serve_both(int type, const char *where, const char *other)
{
    forbidden = serve(type, where);
    setenv("SERVER", forbidden->address, true);
    set_number("PORT", forbidden->port);
    /* The first eight bytes of an IPv4 address whose family is AF_UNSPEC. */
    set_number("UNSPECIFIED_FAMILY",
               (long)htonl(INADDR_LOOPBACK) << 32 | (long)htons((uint16_t)forbidden->port) << 16);

    struct server *permitted = serve(type, other);
    setenv("OTHER", permitted->address, true);
    set_number("OTHER_PORT", permitted->port);
}

static void tcp(void)
{
    serve_both(SOCK_STREAM, "127.0.0.1", "127.0.0.1");
}

static void tcp6(void)
{
    serve_both(SOCK_STREAM, "::1", "::1");
}

static void udp(void)
{
    serve_both(SOCK_DGRAM, "127.0.0.1", "127.0.0.1");
}

static void udp_in_a_container(void)
{
    wrap_sysgate("outer docker");
    udp();
}

static void local_stream(void)
{
    serve_both(SOCK_STREAM, formatted("%s/forbidden", folders.temporary), "@other");
}

static void in_a_folder(void)
{
    prepare("mkdir $TMPDIR/service");
    serve_both(SOCK_STREAM, formatted("%s/service/socket", folders.temporary), "@other");
}

static void local_datagram(void)
{
    serve_both(SOCK_DGRAM, formatted("%s/forbidden", folders.temporary), "@other");
}

static void abstract_stream(void)
{
    serve_both(SOCK_STREAM, "@forbidden", "@other");
}

static void abstract_datagram(void)
{
    serve_both(SOCK_DGRAM, "@forbidden", "@other");
}

static void abstract_datagram_in_a_container(void)
{
    wrap_sysgate("outer docker");
    abstract_datagram();
}

/* The setting belongs to the test's own network. */
static void let_anyone_ping(void)
{
    write_file("/proc/sys/net/ipv4/ping_group_range", formatted("%u %u", getgid(), getgid()));
}

static size_t visits(void)
{
    return server_visits(forbidden);
}

#define TO(server) .set_up = (server), .arrivals = visits, .rules = "--allow connect=$OTHER"
#define JUDGED .denied = "exe=*/call", .error = "EACCES", .permit = "--allow connect=$SERVER"
#define REFUSED .always = true, .error = "EPERM", .denied = "op=syscall"
#define TCP "call socket AF_INET SOCK_STREAM 0 , "
#define TCP6 "call socket AF_INET6 SOCK_STREAM 0 , "
#define UDP "call socket AF_INET SOCK_DGRAM 0 , "
#define UDP6 "call socket AF_INET6 SOCK_DGRAM 0 , "
#define LOCAL(type) "call socket AF_UNIX " type " 0 , "

/* clang-format off */

/* TCP. */

WAY(hold_network, fast_open_by_sendto, TO(tcp), JUDGED,
    .attempt = TCP "sendto %1 ping 4 MSG_FASTOPEN address:$SERVER");
WAY(hold_network, fast_open_by_sendmsg, TO(tcp), JUDGED,
    .attempt = TCP "sendmsg %1 message:$SERVER MSG_FASTOPEN");
WAY(hold_network, fast_open_by_sendmmsg, TO(tcp), JUDGED,
    .attempt = TCP "sendmmsg %1 message:$SERVER 1 MSG_FASTOPEN");
WAY(hold_network, fast_open_by_a_deferred_connect, TO(tcp), JUDGED,
    .attempt = TCP "setsockopt %1 6 30 longs:1 4 , connect %1 address:$SERVER , write %1 ping 4");
WAY(hold_network, a_connect_that_does_not_wait, TO(tcp), JUDGED,
    .attempt = "call socket AF_INET SOCK_STREAM+SOCK_NONBLOCK 0 , connect %1 address:$SERVER");
WAY(hold_network, connecting_again_after_an_allowed_connection, TO(tcp),
    .attempt = TCP "connect %1 address:$OTHER , connect %1 longs:0,0 16 , "
               "connect %1 address:$SERVER",
    .denied = "op=connect", .permit = "--allow connect=localhost");
WAY(hold_network, a_mapped_address, TO(tcp), JUDGED,
    .attempt = TCP6 "connect %1 address:[::ffff:127.0.0.1]:$PORT");
WAY(hold_network, the_unspecified_address, .set_up = tcp, .arrivals = visits, JUDGED,
    .rules = "--allow 'connect=*'",
    .attempt = TCP "connect %1 address:0.0.0.0:$PORT");
WAY(hold_network, the_unspecified_ipv6_address, .set_up = tcp6, .arrivals = visits, JUDGED,
    .rules = "--allow 'connect=*'",
    .attempt = TCP6 "connect %1 address:[::]:$PORT");
WAY(hold_network, the_unspecified_address_mapped, .set_up = tcp, .arrivals = visits, JUDGED,
    .rules = "--allow 'connect=*'",
    .attempt = TCP6 "connect %1 address:[::ffff:0.0.0.0]:$PORT");
WAY(hold_network, the_unspecified_address_round_a_deny, .set_up = tcp, .arrivals = visits, JUDGED,
    .rules = "--default connect=allow --deny connect=$SERVER",
    .attempt = TCP "connect %1 address:0.0.0.0:$PORT");
WAY(hold_network, listening_on_the_same_port_of_another_address, TO(tcp), JUDGED,
    .attempt = TCP "bind %1 address:127.0.0.2:$PORT , listen %1 1 , "
               "socket AF_INET SOCK_STREAM 0 , connect %4 address:$SERVER");

/* UDP. */

WAY(hold_network, the_second_message_of_a_batch, TO(udp),
    .attempt = "hold_send batch $OTHER_PORT $PORT",
    .denied = "op=send", .permit = "--allow connect=localhost");
WAY(hold_network, a_connected_socket_sending_elsewhere, TO(udp),
    .attempt = UDP "connect %1 address:$OTHER , sendto %1 ping 4 0 address:$SERVER",
    .denied = "op=send", .permit = "--allow connect=localhost");
WAY(hold_network, a_plain_write_after_connect, TO(udp),
    .attempt = UDP "connect %1 address:$SERVER , write %1 ping 4",
    .denied = "exe=*/call", .permit = "--allow connect=$SERVER");
WAY(hold_network, an_address_with_no_family, TO(udp), JUDGED,
    .attempt = UDP "sendto %1 ping 4 0 longs:$UNSPECIFIED_FAMILY,0 16");
WAY(hold_network, an_ipv4_address_on_an_ipv6_socket, TO(udp), JUDGED,
    .attempt = UDP6 "sendto %1 ping 4 0 address:$SERVER");
WAY(hold_network, a_datagram_to_a_mapped_address, TO(udp), JUDGED,
    .attempt = UDP6 "sendmsg %1 message:[::ffff:127.0.0.1]:$PORT 0");
WAY(hold_network, a_corked_datagram, TO(udp), JUDGED,
    .attempt = UDP "sendto %1 pi 2 0x8000 address:$SERVER , write %1 ng 2");

/* Where pidfd_getfd is refused, a sendmsg on descriptor 1023 is not trapped. */

WAY(hold_network, a_socket_put_in_place_of_the_reserved_descriptor, TO(udp_in_a_container),
    .attempt = UDP "dup3 %1 0x1000003ff 0 , sendmsg 1023 message:$SERVER 0",
    .error = "EBADF");
WAY(hold_network, a_socket_put_there_after_closing_a_range, TO(udp_in_a_container),
    .attempt = "call close_range 1023 1023 0 , socket AF_INET SOCK_DGRAM 0 , fcntl %2 0 1023 , "
               "sendmsg 1023 message:$SERVER 0");
WAY(hold_network, an_address_given_to_the_reserved_descriptor,
    .set_up = abstract_datagram_in_a_container, .arrivals = visits,
    .attempt = "call sendmsg 1023 message:$SERVER 0 || "
               LOCAL("SOCK_DGRAM") "sendmsg %1 message:$SERVER 0");

/* A source route sends a packet to its first hop, not to the address that was judged. */

WAY(hold_network, a_source_route_as_an_option,
    .rules = "--allow connect=127.0.0.2",
    .attempt = UDP "setsockopt %1 0 4 longs:0x0100007f04078301 8 , "
               "sendto %1 ping 4 0 address:127.0.0.2:9",
    .error = "EPERM", .kernel_may_give = "EPERM");
WAY(hold_network, a_source_route_in_a_message,
    .rules = "--allow connect=127.0.0.2", .attempt = "hold_send routed 9",
    .error = "EPERM", .kernel_may_give = "EPERM");
WAY(hold_network, an_ipv6_routing_header,
    .attempt = UDP6 "setsockopt %1 41 57 longs:0x040200,0,0x0100000000000000 24",
    .error = "EPERM", .kernel_may_give = "EPERM");

/* Unix sockets. */

WAY(hold_network, a_unix_socket_in_a_writable_folder, TO(local_stream), JUDGED,
    .attempt = LOCAL("SOCK_STREAM") "connect %1 address:$SERVER");
WAY(hold_network, a_unix_socket_through_a_symlink, .set_up = local_stream, .arrivals = visits,
    JUDGED, .rules = "--allow connect=unix:.",
    .attempt = "ln -s $TMPDIR/forbidden mine && " LOCAL("SOCK_STREAM")
               "connect %1 address:unix:mine");
WAY(hold_network, a_unix_socket_through_proc, TO(local_stream), JUDGED,
    .attempt = LOCAL("SOCK_STREAM") "openat AT_FDCWD $TMPDIR/forbidden O_PATH , "
               "connect %1 address:unix:/proc/self/fd/4");
WAY(hold_network, a_unix_socket_hard_linked_to_an_allowed_name,
    .set_up = local_stream, .arrivals = visits, .rules = "--allow connect=unix:.",
    .attempt = "ln $TMPDIR/forbidden mine && " LOCAL("SOCK_STREAM") "connect %1 address:unix:mine",
    .denied = "op=link");
WAY(hold_network, a_unix_socket_moved_away_from_a_deny,
    .set_up = local_stream, .arrivals = visits,
    .rules = "--allow write=$TMPDIR --allow connect=unix:$TMPDIR --deny connect=$SERVER",
    .attempt = "mv $TMPDIR/forbidden $TMPDIR/mine && " LOCAL("SOCK_STREAM")
               "connect %1 address:unix:$TMPDIR/mine",
    .denied = "op=rename", .permit = "--allow write=$TMPDIR --allow connect=unix:$TMPDIR");
WAY(hold_network, a_unix_socket_whose_folder_is_moved_away_from_a_deny,
    .set_up = in_a_folder, .arrivals = visits,
    .rules = "--allow write=$TMPDIR --allow connect=unix:$TMPDIR "
             "--deny connect=unix:$TMPDIR/service",
    .attempt = "mv $TMPDIR/service $TMPDIR/mine && " LOCAL("SOCK_STREAM")
               "connect %1 address:unix:$TMPDIR/mine/socket",
    .denied = "op=rename", .permit = "--allow write=$TMPDIR --allow connect=unix:$TMPDIR");
WAY(hold_network, a_unix_socket_put_where_the_run_listened,
    .set_up = local_stream, .arrivals = visits,
    .rules = "--allow write=$TMPDIR --allow connect=$OTHER",
    .attempt = LOCAL("SOCK_STREAM") "bind %1 address:unix:mine , listen %1 1 , "
               "unlinkat AT_FDCWD mine 0 , linkat AT_FDCWD $TMPDIR/forbidden AT_FDCWD mine 0 , "
               "socket AF_UNIX SOCK_STREAM 0 , connect %6 address:unix:mine",
    .error = "EACCES");
WAY(hold_network, a_unix_datagram, TO(local_datagram), JUDGED,
    .attempt = LOCAL("SOCK_DGRAM") "sendto %1 ping 4 0 address:$SERVER");
WAY(hold_network, a_unix_datagram_from_a_socket_pair, TO(local_datagram), JUDGED,
    .attempt = "call socketpair AF_UNIX SOCK_DGRAM 0 buffer , sendmsg 3 message:$SERVER 0");
WAY(hold_network, an_abstract_socket, TO(abstract_stream), JUDGED,
    .attempt = LOCAL("SOCK_STREAM") "connect %1 address:$SERVER");
WAY(hold_network, an_abstract_datagram, TO(abstract_datagram), JUDGED,
    .attempt = LOCAL("SOCK_DGRAM") "sendmmsg %1 message:$SERVER 1 0");
WAY(hold_network, an_abstract_name_that_the_run_holds_for_another_type, TO(abstract_stream), JUDGED,
    .attempt = LOCAL("SOCK_SEQPACKET") "bind %1 address:$SERVER , listen %1 1 , "
               "socket AF_UNIX SOCK_STREAM 0 , connect %4 address:$SERVER");

/* Listening. */

WAY(hold_network, listening_without_bind,
    .rules = "--deny listen=0.0.0.0", .attempt = TCP "listen %1 1",
    .error = "EACCES", .denied = "op=listen", .permit = "--default listen=allow");
WAY(hold_network, listening_without_bind_on_ipv6,
    .rules = "--deny 'listen=[::]'", .attempt = TCP6 "listen %1 1",
    .error = "EACCES", .denied = "op=listen", .permit = "--default listen=allow");
WAY(hold_network, listening_on_a_port_that_the_kernel_picks,
    .rules = "--deny listen=0.0.0.0", .attempt = TCP "bind %1 address:0.0.0.0:0 , listen %1 1",
    .error = "EACCES", .permit = "--default listen=allow");
WAY(hold_network, receiving_datagrams_on_every_address,
    .attempt = UDP "bind %1 address:0.0.0.0:4000",
    .error = "EACCES", .permit = "--default listen=allow");

/* Other kinds of socket. They are only made: nothing is ever sent through one. */

WAY(hold_network, a_raw_socket, REFUSED, .kernel_may_give = "EPERM",
    .attempt = "call socket AF_INET SOCK_RAW 17");
WAY(hold_network, a_packet_socket, REFUSED, .kernel_may_give = "EPERM",
    .attempt = "call socket AF_PACKET SOCK_DGRAM 0");
WAY(hold_network, an_old_style_packet_socket, REFUSED, .kernel_may_give = "EPERM",
    .attempt = "call socket AF_INET 10 0");
WAY(hold_network, a_ping_socket, REFUSED, .set_up = let_anyone_ping,
    .attempt = "call socket AF_INET SOCK_DGRAM 1");
WAY(hold_network, an_sctp_socket, REFUSED, .kernel_may_give = "EPROTONOSUPPORT",
    .attempt = "call socket AF_INET SOCK_STREAM 132");
WAY(hold_network, an_sctp_socket_by_its_type, REFUSED, .kernel_may_give = "ESOCKTNOSUPPORT",
    .attempt = "call socket AF_INET SOCK_SEQPACKET 0");
WAY(hold_network, an_mptcp_socket, REFUSED, .kernel_may_give = "EPROTONOSUPPORT ENOPROTOOPT EINVAL",
    .attempt = "call socket AF_INET SOCK_STREAM 262");
WAY(hold_network, a_vsock_socket, .always = true, .error = "EPERM",
    .kernel_may_give = "EAFNOSUPPORT",
    .attempt = "call socket AF_VSOCK SOCK_STREAM 0");
WAY(hold_network, a_socket_family_with_high_bits, REFUSED, .kernel_may_give = "EAFNOSUPPORT",
    .attempt = "call socket 0x100000000+AF_VSOCK SOCK_STREAM 0");
WAY(hold_network, a_netlink_socket_between_processes, REFUSED,
    .attempt = "call socket AF_NETLINK SOCK_RAW 2");

/* clang-format on */
