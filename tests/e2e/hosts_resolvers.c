/* A permitted query goes to the system's resolvers as the C library would send it. */
#include "tests/e2e/hosts.h"

ISOLATED_SUITE(hosts_resolvers);

#define FAKE "198.51.100.53"
#define FAKE_FIRST "nameserver " FAKE "\nnameserver 192.0.2.53\n"
#define ASK "print(describe(exchange_udp(query('good.test'))))\n"

/* It sends each of `replies`, a Python list, for each query `q`. reply() answers 192.0.2.99. */
static void start_fake(const char *settings, const char *replies)
{
    add_address(FAKE);
    replace_system_file("/etc/resolv.conf", settings);
    write_file(
        "fake.py",
        formatted("import socket, struct\n"
                  "def reply(q, flags=0x8180, answers=1):\n"
                  "    record = struct.pack('!HHHIH4B', 0xc00c, 1, 1, 60, 4, 192, 0, 2, 99)\n"
                  "    head = q[:2] + struct.pack('!5H', flags, 1, answers, 0, 0)\n"
                  "    return head + q[12:] + record * answers\n"
                  "s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('" FAKE "', 53))\n"
                  "print('ready')\n"
                  "for turn in range(99):\n"
                  "    q, sender = s.recvfrom(999)\n"
                  "    for each in %s: s.sendto(each, sender)\n",
                  replies));
    wait_for_output(start(.line = "exec python3 -BSu fake.py"), "ready");
}

/* SERVFAIL, NOTIMP, REFUSED, a referral, a scrap, and a cut answer with no TCP behind it. */
HOST_TEST(hosts_resolvers, one_that_declines_is_passed_over)
{
    start_fake(FAKE_FIRST, "[[*(reply(q, flags, 0) for flags in (0x8182, 0x8184, 0x8185, 0x8100)),"
                           "  q[:5], reply(q, 0x8380)][turn]]");

    client(GOOD, ASK ASK ASK ASK ASK ASK);
    expect_number(count_records("op=dns", "rcode=NOERROR", "answers=192.0.2.10"), 6);
}

HOST_TEST(hosts_resolvers, a_silent_one_is_passed_over)
{
    start_fake(FAKE_FIRST "options timeout:1\n", "[]");

    expect_text(client(GOOD, ASK), "NOERROR 1\n");
}

HOST_TEST(hosts_resolvers, no_such_name_is_final)
{
    start_fake(FAKE_FIRST, "[reply(q, 0x8183, 0)]");

    expect_text(client(GOOD, ASK), "NXDOMAIN 0\n");
    expect_text(names_asked(), "");
}

HOST_TEST(hosts_resolvers, each_is_tried_as_often_as_the_settings_say)
{
    start_fake("nameserver " FAKE "\noptions attempts:3\n",
               "[reply(q) if turn == 5 else reply(q, 0x8182, 0)]");

    expect_text(client(GOOD, ASK ASK), "SERVFAIL 0\nNOERROR 1\n");
    expect_record("op=dns", "verdict=allow", "error=EHOSTUNREACH");
}

HOST_TEST(hosts_resolvers, a_reply_to_another_id_or_question_is_ignored)
{
    start_fake(FAKE_FIRST, "[reply(bytes([q[0] ^ 1]) + q[1:], 0x8183, 0),"
                           " reply(q.replace(b'good', b'evil'), 0x8183, 0), reply(q)]");

    expect_text(client(GOOD, ASK), "NOERROR 1\n");
    expect_record("op=dns", "answers=192.0.2.99");
}

HOST_TEST(hosts_resolvers, a_malformed_answer_is_a_server_failure)
{
    start_fake(FAKE_FIRST, "[reply(q)[:-1]]");

    expect_text(client(GOOD, ASK), "SERVFAIL 0\n");
    expect_record("op=dns", "verdict=allow", "error=EBADMSG", "answers=");
}

HOST_TEST(hosts_resolvers, its_word_that_an_answer_is_authentic_passes_only_if_trusted)
{
    const char *authentic = "print(exchange_udp(query('good.test'))[3] & 0x20)";

    start_fake(FAKE_FIRST, "[reply(q, 0x81a0)]");
    expect_text(client(GOOD, authentic), "0\n");
    replace_system_file("/etc/resolv.conf", FAKE_FIRST "options trust-ad\n");
    expect_text(client(GOOD, authentic), "32\n");
}

HOST_TEST(hosts_resolvers, they_take_turns_or_are_asked_over_tcp_if_the_settings_say_so)
{
    start_fake(FAKE_FIRST "options rotate\n", "[reply(q)]");
    client(GOOD, ASK ASK ASK ASK);
    expect_number(count_records("op=dns", "answers=192.0.2.99"), 2);
    expect_number(count_records("op=dns", "answers=192.0.2.10"), 2);

    replace_system_file("/etc/resolv.conf", FAKE_FIRST "options use-vc\n");
    client(GOOD, ASK);
    expect_record("op=dns", "answers=192.0.2.10");
}

HOST_TEST(hosts_resolvers, one_may_have_an_ipv6_address)
{
    const char *log = start_resolver("2001:db8::53");

    replace_system_file("/etc/resolv.conf", "nameserver 192.0.2.54\nnameserver 2001:db8::53\n");
    expect_text(client(GOOD, ASK), "NOERROR 1\n");
    expect_contains(read_file(log), "query[A] good.test");
}

HOST_TEST_TWICE(hosts_resolvers, recvmmsg_shows_the_server_that_was_asked)
{
    const char *statements =
        "import ctypes as c\n"
        "s = socket.socket(type=socket.SOCK_DGRAM)\n"
        "room = c.create_string_buffer(3000); at = c.addressof(room)\n"
        "pieces = c.create_string_buffer(struct.pack('PN', at + 1000, 999))\n"
        "one = lambda i: struct.pack('PIPNPNiI0PI0P', at + 16 * i, 16, c.addressof(pieces), 1, 0, "
        "0, 0, 0, 0)\n"
        "for count, flags in (2, 0), (1, 0x10000):\n"
        "    for _ in range(count): s.sendto(query('good.test'), (RESOLVER, 53))\n"
        "    headers = c.create_string_buffer(one(0) + one(1))\n"
        "    for i in range(c.CDLL(None).recvmmsg(s.fileno(), headers, 2, flags, None)):\n"
        "        port, address = struct.unpack_from('!2xH4s', room, 16 * i)\n"
        "        print(socket.inet_ntoa(address), port, struct.unpack_from('I', headers, 64 * i + "
        "56))\n";
    const char *natively = native_client(statements);

    expect_number(count_occurrences(natively, "192.0.2.53 53 "), 3);
    expect_text(client(GOOD, statements), natively);
}

HOST_TEST(hosts_resolvers, asking_whether_there_is_a_zone_local_is_a_routine_probe)
{
    publish_names("192.0.2.10 printer.local\n");

    expect_text(client("--allow connect=printer.local",
                       "exchange_udp(query('local', 6)); show(addresses, 'printer.local')\n"),
                "192.0.2.10\n");
    expect_record("op=dns", "host=local", "verdict=deny", "probe=true");
    expect_no_record("verdict=deny", "!probe");
}
