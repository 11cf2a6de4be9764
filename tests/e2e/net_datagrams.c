/* Whom a run's UDP sockets hear from and reach. Each test has a network of its own. */
#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "tests/e2e/harness.h"

ISOLATED_SUITE(net_datagrams);

#define PRELUDE                                                     \
    "from socket import *\n"                                        \
    "import errno, os, struct, sys\n"                               \
    "def udp(family=AF_INET): return socket(family, SOCK_DGRAM)\n"  \
    "def tell(s): print(s.getsockname()[1], flush=True); input()\n" \
    "def attempt(act, *arguments):\n"                               \
    "    try: act(*arguments); print('done')\n"                     \
    "    except OSError as e: print(errno.errorcode[e.errno])\n"    \
    "def drain(s):\n"                                               \
    "    s.setblocking(False)\n"                                    \
    "    try:\n"                                                    \
    "        while True: print('got', s.recv(99).decode())\n"       \
    "    except BlockingIOError: pass\n"

static struct process *start_script(const char *options, const char *script)
{
    write_file("script.py", formatted("%s%s", PRELUDE, script));
    return start(.line = formatted("exec sysgate run %s -- python3 -S script.py", options));
}

static const char *output_of(const char *options, const char *script)
{
    return finish(start_script(options, script))->out;
}

/* The port that the script has told, after which it waits for a line. */
static int port_of(struct process *run)
{
    wait_for_output(run, "\n");
    return (int)strtol(run->out, NULL, 10);
}

static const char *go_on(struct process *run)
{
    type_text(run, "\n");
    expect_status(finish(run), 0);
    return strchr(run->out, '\n') + 1;
}

/* From outside the run. Loopback delivers before the call returns. */
static void send_from(const char *from, int from_port, const char *to, int port, const char *text)
{
    prepare(
        "call socket %s SOCK_DGRAM 0 , bind %%1 address:%s:%d , sendto %%1 %s %zu 0 address:%s:%d",
        *from == '[' ? "AF_INET6" : "AF_INET", from, from_port, text, strlen(text), to, port);
}

Test(net_datagrams, a_client_hears_only_from_those_that_it_has_sent_to)
{
    static const char *const cases[][3] = {
        {"192.0.2.1", "AF_INET", "192.0.2.1"},
        {"192.0.2.1", "AF_INET6", "::ffff:192.0.2.1"},
        {"[2001:db8::1]", "AF_INET6", "2001:db8::1"},
        {"127.0.0.1", "AF_INET", "127.0.0.1"},
    };

    add_address("192.0.2.1");
    add_address("2001:db8::1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *peer = cases[i][0];
        struct process *run =
            start_script(formatted("--allow 'connect=%s:7000'", peer),
                         formatted("s = udp(%s); s.sendto(b'hi', ('%s', 7000)); tell(s); drain(s)",
                                   cases[i][1], cases[i][2]));
        int port = port_of(run);

        send_from(peer, 7001, peer, port, "other-port");
        send_from(*peer == '[' ? "[::1]" : "127.0.0.9", 7000, peer, port, "other-address");
        send_from(peer, 7000, peer, port, "reply");
        expect_text(go_on(run), "got reply\n");
    }
}

Test(net_datagrams, no_way_of_getting_a_port_makes_a_server)
{
    static const char *const ways[] = {
        "s.bind(('0.0.0.0', 0))",
        "s.bind(('192.0.2.1', 0))",
        "try: os.write(s.fileno(), b'x')\nexcept OSError: pass",
        "s.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1); s.sendto(b'x', ('192.0.2.1', 7000))",
    };

    add_address("192.0.2.1");
    for (size_t i = 0; i < COUNT_OF(ways) * 2; i++) {
        bool may_listen = i % 2;
        struct process *run = start_script(
            formatted("--allow connect=192.0.2.1:7000 %s", may_listen ? "--allow 'listen=*'" : ""),
            formatted("s = udp()\n%s\ntell(s); drain(s)", ways[i / 2]));

        send_from("192.0.2.1", 0, "192.0.2.1", port_of(run), "stranger");
        expect_text(go_on(run), may_listen ? "got stranger\n" : "");
    }
}

/* A disconnect takes the port away, and a bind that fails takes the address. */
Test(net_datagrams, a_loopback_server_cannot_move_to_where_it_may_not_listen)
{
    static const char *const moves[] = {
        "s.bind(('0.0.0.0', 0))",
        "s.bind(('192.0.2.1', 0))",
        ("t = udp(); t.bind(('127.0.0.1', 7000))\n"
         "try: s.bind(('127.0.0.1', 7000))\nexcept OSError: pass\n"
         "try: os.write(s.fileno(), b'x')\nexcept OSError: pass"),
    };

    add_address("192.0.2.1");
    for (size_t i = 0; i < COUNT_OF(moves) * 2; i++) {
        bool may_listen = i % 2;
        struct process *run =
            start_script(may_listen ? "--allow 'listen=*'" : "",
                         formatted("import ctypes; s = udp(); s.bind(('127.0.0.1', 0))\n"
                                   "ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16)\n"
                                   "%s\ntell(s); drain(s)",
                                   moves[i / 2]));

        send_from("192.0.2.1", 0, "192.0.2.1", port_of(run), "stranger");
        expect_text(go_on(run), may_listen ? "got stranger\n" : "");
    }
}

Test(net_datagrams, a_server_may_answer_a_client_in_the_same_run)
{
    static const char *const ways[] = {"c.sendto(b'x', at)", "c.connect(at); c.send(b'x')"};

    for (size_t i = 0; i < COUNT_OF(ways); i++)
        expect_text(output_of("", formatted("s = udp(); s.bind(('127.0.0.1', 0))\n"
                                            "c = udp(); at = s.getsockname(); %s\n"
                                            "s.sendto(b'reply', s.recvfrom(9)[1]); drain(c)",
                                            ways[i])),
                    "got reply\n");
}

Test(net_datagrams, a_server_on_a_chosen_port_hears_where_the_rules_let_it_listen)
{
    static const char *const script = "s = udp(AF_INET6); s.bind(('::', 0)); tell(s); drain(s)";

    keep_ptrace();
    for (int strict = 0; strict < 2; strict++) {
        struct process *run = start_script(strict ? "--base strict" : "", script);
        int port = port_of(run);

        send_from("127.0.0.1", 0, "127.0.1.1", port, "four");
        send_from("[::1]", 0, "[::1]", port, "six");
        expect_text(go_on(run), strict ? "" : "got four\ngot six\n");
    }
}

Test(net_datagrams, replies_come_from_any_port_that_may_be_sent_to)
{
    add_address("192.0.2.1");
    struct process *run =
        start_script("--allow connect=192.0.2.1",
                     "s = udp(); s.sendto(b'x', ('192.0.2.1', 69)); tell(s); drain(s)");

    send_from("192.0.2.1", 7001, "192.0.2.1", port_of(run), "data");
    expect_text(go_on(run), "got data\n");
}

Test(net_datagrams, the_latest_of_many_peers_is_heard)
{
    struct process *run = start_script(
        "--allow connect=127.0.0.1:7000-7999",
        "s = udp()\nfor port in range(7000, 7450): s.sendto(b'x', ('127.0.0.1', port))\n"
        "tell(s); drain(s)");

    send_from("127.0.0.1", 7449, "127.0.0.1", port_of(run), "last");
    expect_text(go_on(run), "got last\n");
}

Test(net_datagrams, the_filter_cannot_be_taken_off_and_other_sockets_can_have_their_own)
{
    expect_text(output_of("",
                          "import ctypes\n"
                          "code = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0))\n"
                          "drop_all = struct.pack('HP', 1, ctypes.addressof(code))\n"
                          "a, b = socketpair(AF_UNIX, SOCK_DGRAM)\n"
                          "for s in udp(), b:\n"
                          "    attempt(s.setsockopt, SOL_SOCKET, 26, drop_all); a.send(b'1')\n"
                          "    attempt(s.setsockopt, SOL_SOCKET, 27, 0); a.send(b'2')\n"
                          "    attempt(s.setsockopt, SOL_SOCKET, 44, 1); drain(b)\n"),
                "EPERM\nEPERM\nEPERM\ngot 1\ngot 2\ndone\ndone\ndone\ngot 2\n");
}

#define OWN_PAIR(address)                               \
    "server = udp(); server.bind(('" address "', 0))\n" \
    "port = server.getsockname()[1]\n"                  \
    "client = udp(); client.connect(('127.0.0.1', port))\n"

/* 0, or why an outsider cannot have the port even if it offers to share. */
static int bind_outside(int port, int *fd)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};

    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(*fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int));
    return bind(*fd, &address, sizeof address) < 0 ? errno : 0;
}

Test(net_datagrams, a_port_that_the_run_is_connected_to_passes_to_no_outsider)
{
    static const char *const ways[] = {
        OWN_PAIR("127.0.0.1") "server.close()\n",
        OWN_PAIR("0.0.0.0") "server.close()\n",
        OWN_PAIR("127.0.0.1") "server.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)\n",
        OWN_PAIR("127.0.0.1") "server.close(); server = udp(); server.bind(('127.0.0.1', port))\n"
                              "server.close()\n",
    };

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct process *run =
            start_script("", formatted("%sprint(port, flush=True); input()", ways[i]));
        AUTO_CLOSE int during = -1, after = -1;
        int port = port_of(run);

        expect_number(bind_outside(port, &during), EADDRINUSE);
        go_on(run);
        expect_number(bind_outside(port, &after), 0);
    }
}

Test(net_datagrams, the_port_is_let_go_once_nothing_is_connected_to_it)
{
    struct process *run = start_script(
        "",
        OWN_PAIR("127.0.0.1") "server.close(); client.close(); print(port, flush=True); input()");

    prepare("until call socket AF_INET SOCK_DGRAM 0 , bind %%1 address:127.0.0.1:%d; do sleep "
            "0.05; done",
            port_of(run));
    go_on(run);
}

Test(net_datagrams, inside_the_run_a_held_port_behaves_as_natively)
{
    const char *supervised_output = output_of(
        "", OWN_PAIR("0.0.0.0") "client.send(b'one'); drain(server)\n"
                                "attempt(udp().bind, ('127.0.0.1', port))\n"
                                "server.close(); client.send(b'lost')\n"
                                "attempt(client.send, b'lost')\n"
                                "server = udp(); server.bind(('127.0.0.1', port))\n"
                                "print(server.getsockopt(SOL_SOCKET, SO_REUSEADDR))\n"
                                "client.send(b'two'); drain(server)\n"
                                "server.sendto(b'self', ('127.0.0.1', port)); drain(server)\n"
                                "attempt(udp().bind, ('127.0.0.1', port))\n");

    expect_text(supervised_output,
                "got one\nEADDRINUSE\nECONNREFUSED\n0\ngot two\ngot self\nEADDRINUSE\n");
    expect_text(shell("python3 -S script.py")->out, supervised_output);
}

Test(net_datagrams, sending_to_an_own_socket_that_may_not_listen_says_so)
{
    keep_ptrace();

    struct process *run = finish(start_script("--base strict", OWN_PAIR("127.0.0.1")));

    expect_contains(run->err, "no rule lets the run's socket there listen");
}

/* Each joins on the loopback device, whose index is 1. */
#define JOINS                                                                                      \
    "def group(text, family): return (struct.pack('H', family) + bytes(2 if family == AF_INET "    \
    "else 6) + inet_pton(family, text)).ljust(128, b'\\0')\n"                                      \
    "four, lo, index = inet_aton('239.1.2.3'), inet_aton('127.0.0.1'), struct.pack('Q', 1)\n"      \
    "any4, any6 = index + group('239.1.2.3', AF_INET), index + group('ff15::7', AF_INET6)\n"       \
    "for family, level, option, request in [\n"                                                    \
    "    (AF_INET, 0, 35, four + lo), (AF_INET6, 0, 35, four + lo), (AF_INET, 0, 39, four + lo + " \
    "lo),\n"                                                                                       \
    "    (AF_INET, 0, 42, any4), (AF_INET, 0, 46, any4 + group('127.0.0.1', AF_INET)),\n"          \
    "    (AF_INET6, 41, 20, inet_pton(AF_INET6, 'ff15::7') + index[:4]),\n"                        \
    "    (AF_INET6, 41, 42, any6), (AF_INET6, 41, 46, any6 + group('::1', AF_INET6))]:\n"          \
    "    attempt(udp(family).setsockopt, level, option, request)\n"

Test(net_datagrams, every_way_to_join_a_group_needs_a_listen_rule)
{
    keep_ptrace();
    expect_number(count_occurrences(output_of("--base strict", JOINS), "EACCES\n"), 8);
    expect_number(count_records("op=listen", "addr=239.1.2.3", "verdict=deny"), 5);
    expect_number(count_records("op=listen", "addr=ff15::7", "verdict=deny"), 3);

    expect_number(
        count_occurrences(output_of("--allow listen=239.1.2.3 --allow 'listen=[ff15::7]'", JOINS),
                          "done\n"),
        8);
    expect_number(count_records("op=listen", "protocol=udp", "verdict=allow"), 8);
}

Test(net_datagrams, a_group_that_may_be_joined_is_heard)
{
    struct process *run = start_script(
        "--allow listen=239.1.2.3",
        "s = udp(); s.bind(('0.0.0.0', 0))\n"
        "s.setsockopt(0, IP_ADD_MEMBERSHIP, inet_aton('239.1.2.3') + inet_aton('127.0.0.1'))\n"
        "tell(s); drain(s)");

    send_from("127.0.0.1", 0, "239.1.2.3", port_of(run), "all");
    expect_text(go_on(run), "got all\n");
}
