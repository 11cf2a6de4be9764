/* Look-ups go through the supervisor, and only permitted names go any further. */
#include <sys/socket.h>

#include "tests/e2e/asking.h"
#include "tests/e2e/hosts.h"

ISOLATED_SUITE(hosts_lookups);

#define WILD "--allow 'connect=*.wild.test'"

HOST_TEST_TWICE(hosts_lookups, a_denied_name_never_reaches_the_resolver)
{
    const char *program = "show(addresses, 'secret.test')\n"
                          "print(describe(exchange_udp(query('secret.test', TXT))))\n"
                          "print(describe(*exchange_tcp(query('secret.test'))))\n";

    expect_text(client(GOOD, program), "unknown\nNXDOMAIN 0\nNXDOMAIN 0\n");
    expect_record("op=dns", "exe=*/python3*", "host=secret.test", "type=TXT", "verdict=deny");
    expect_text(names_asked(), "");

    expect_text(native_client(program), "192.0.2.66\nNOERROR 0\nNOERROR 1\n");
    expect_text(names_asked(), "secret.test");
}

HOST_TEST(hosts_lookups, allowing_the_resolvers_address_lets_no_name_out)
{
    expect_text(client("--allow connect=192.0.2.53:53", "show(addresses, 'secret.test')"),
                "unknown\n");
    expect_text(names_asked(), "");
}

HOST_TEST(hosts_lookups, a_denied_name_stays_in_though_a_wildcard_allows_the_rest)
{
    expect_text(client("--allow 'connect=*' --deny connect=secret.test",
                       "for name in 'good.test.', 'secret.test.', 'SECRET.test.':\n"
                       "    show(addresses, name)\n"),
                "192.0.2.10\nunknown\nunknown\n");
    expect_text(names_asked(), "good.test");
}

HOST_TEST_TWICE(hosts_lookups, any_server_that_is_addressed_answers_as_the_systems_does)
{
    const char *other_log = start_resolver("198.51.100.53");

    expect_text(client(GOOD,
                       "for server in '198.51.100.53', '127.0.0.53', '2001:db8::6':\n"
                       "    print(describe(exchange_udp(query('good.test'), server)),\n"
                       "          describe(*exchange_tcp(query('good.test'), server=server)))"),
                "NOERROR 1 NOERROR 1\nNOERROR 1 NOERROR 1\nNOERROR 1 NOERROR 1\n");
    expect_number(count_records("op=dns", "host=good.test", "verdict=allow"), 6);
    expect_lacks(read_file(other_log), "query[");
}

HOST_TEST(hosts_lookups, each_query_on_a_tcp_connection_is_judged)
{
    expect_text(client(GOOD, "names = 'good.test', 'secret.test', 'good.test'\n"
                             "print(*sorted(map(describe, exchange_tcp(*map(query, names)))))\n"),
                "NOERROR 1 NOERROR 1 NXDOMAIN 0\n");
    expect_text(names_asked(), "good.test");
}

HOST_TEST(hosts_lookups, queries_sent_just_before_the_end_are_recorded)
{
    client(GOOD, "secret, good = query('secret.test', TXT), query('good.test', TXT)\n"
                 "stream = socket.create_connection((RESOLVER, 53))\n"
                 "datagrams = socket.socket(type=socket.SOCK_DGRAM)\n"
                 "datagrams.connect((RESOLVER, 53))\n"
                 "stream.sendall((struct.pack('!H', len(secret)) + secret) * 200)\n"
                 "for _ in range(50):\n"
                 "    os.write(datagrams.fileno(), secret)\n"
                 "    os.write(datagrams.fileno(), good)\n"
                 "os._exit(0)\n");

    expect_number(count_records("op=dns", "host=secret.test", "protocol=tcp"), 200);
    expect_number(count_records("op=dns", "host=secret.test", "protocol=udp"), 50);
    expect_number(count_records("op=dns", "host=good.test", "verdict=allow"), 50);
    expect_lacks(names_asked(), "secret.test");
}

HOST_TEST(hosts_lookups, both_families_are_answered_and_recorded)
{
    expect_text(client("--allow connect=dual.test", "show(addresses, 'dual.test')"),
                "192.0.2.11 2001:db8::11\n");
    expect_record("op=dns", "host=dual.test", "type=A", "answers=192.0.2.11", "rule=?*");
    expect_record("op=dns", "host=dual.test", "type=AAAA", "answers=2001:db8::11", "rcode=?*");
}

HOST_TEST(hosts_lookups, an_allowed_name_that_does_not_exist_is_no_denial)
{
    struct process *run = supervised(WILD, "getent ahosts missing.wild.test.");

    expect_status(run, 2);
    expect_lacks(run->err, "denied");
    expect_record("op=dns", "host=missing.wild.test", "verdict=allow", "rcode=NXDOMAIN");
}

HOST_TEST(hosts_lookups, a_wildcard_covers_any_depth_but_not_the_apex)
{
    expect_text(client(WILD, "for name in 'a.b.wild.test', 'wild.test', 'notwild.test':\n"
                             "    show(addresses, name)\n"),
                "192.0.2.13\nunknown\nunknown\n");
    expect_text(names_asked(), "a.b.wild.test");
}

HOST_TEST(hosts_lookups, case_and_a_trailing_dot_make_no_difference_and_case_does_not_go_out)
{
    start_servers();

    expect_text(client(GOOD, "print(b'\\4GoOd\\4tEsT' in exchange_udp(query('GoOd.tEsT')))\n"
                             "show(talk, 'GOOD.test.', 80, request('GOOD.test.'))\n"),
                "True\n" SERVED "\n");
    expect_no_record("op=dns", "!host=good.test");
    expect_text(names_asked(), "good.test");
}

HOST_TEST(hosts_lookups, a_short_name_is_completed_by_the_search_domain)
{
    start_servers();

    for (const char *const *rule = WORDS("wiki", "wiki.corp.test"); *rule; rule++)
        expect_text(client(formatted("--allow connect=%s", *rule),
                           "show(addresses, 'wiki'); show(echo, 'wiki', b'hello')"),
                    "192.0.2.14\nb'hello'\n");
    expect_text(supervised("--allow connect=wiki", "curl -sS http://wiki/")->out, SERVED "\n");
    expect_text(names_asked(), "wiki.corp.test");
}

HOST_TEST(hosts_lookups, a_deny_on_a_short_name_holds_with_any_search_domain_added)
{
    replace_system_file("/etc/resolv.conf", "nameserver 192.0.2.53\n"
                                            "search corp.test. lab.CORP.test\noptions ndots:5\n");

    for (const char *const *rest = WORDS("", "--deny 'connect=*' --deny 'connect=!*.corp.test'");
         *rest; rest++) {
        struct process *run =
            supervised(formatted("--allow 'connect=*.corp.test' %s --deny connect=wiki "
                                 "--deny connect=db.lab --deny 'connect=*.wild.test'",
                                 *rest),
                       "getent ahosts wiki a.wild.test; getent ahosts db.lab.corp.test.");

        expect_text(run->out, "");
        expect_contains(run->err, "denied connect wiki ");
        expect_record("op=dns", "host=wiki.corp.test", "verdict=deny");
        expect_text(names_asked(), "");
    }
}

HOST_TEST(hosts_lookups, a_port_deny_or_an_ask_on_a_short_name_holds_and_a_deny_on_all_does_not)
{
    const char *line = "curl -sS wiki.corp.test:8080; curl -sS wiki.corp.test";
    start_servers();

    expect_text(supervised("--allow 'connect=*.corp.test' --deny connect=wiki:80", "%s", line)->out,
                SERVED "\n");
    expect_record("op=connect", "host=wiki", "port=80", "verdict=deny");
    expect_status(supervised(with(answering("allow", "run"),
                                  "--allow 'connect=*.corp.test' --ask connect=wiki"),
                             "%s", line),
                  0);
    expect_text(questions(), "connect wiki\n");
    expect_status(supervised("--include offline --allow connect=wiki.corp.test", "%s", line), 0);
}

HOST_TEST(hosts_lookups, a_refused_name_is_not_asked_about_again_with_a_search_domain)
{
    struct process *run = supervised(with(answering("deny", "once"), "--ask 'connect=*'"),
                                     "getent ahostsv4 secret.test db.eu.corp.test");

    expect_text(questions(), "connect secret.test\nconnect db.eu.corp.test\n");
    expect_lacks(run->err, "secret.test.corp.test");
    expect_record("op=dns", "host=secret.test.corp.test", "verdict=deny", "probe=true");
    expect_text(names_asked(), "");
}

HOST_TEST(hosts_lookups, idle_tcp_connections_keep_no_query_out)
{
    expect_text(client(GOOD,
                       "socket.setdefaulttimeout(20)\n"
                       "idle = [connect(RESOLVER, 53) for _ in range(300)]\n"
                       "print(describe(*exchange_tcp(query('good.test'))))\n"
                       "print(describe(exchange_udp(query('good.test'))), idle[0].recv(1))\n"),
                "NOERROR 1\nNOERROR 1 b''\n");
}

HOST_TEST(hosts_lookups, other_search_expansions_are_refused_quietly)
{
    replace_system_file("/etc/resolv.conf",
                        "nameserver 192.0.2.53\nsearch corp.test\noptions ndots:5\n");
    struct process *run = supervised(GOOD, "getent ahosts good.test");

    expect_contains(run->out, "192.0.2.10");
    expect_lacks(run->err, "denied");
    expect_record("op=dns", "host=good.test.corp.test", "verdict=deny", "probe=true");
    expect_text(names_asked(), "good.test");
}

HOST_TEST(hosts_lookups, the_reverse_of_an_unknown_address_is_refused_quietly)
{
    struct process *run = supervised(GOOD, "getent hosts 192.0.2.66");

    expect_status(run, 2);
    expect_lacks(run->err, "denied");
    expect_record("op=dns", "type=PTR", "verdict=deny", "probe=true");
    expect_text(names_asked(), "");
    expect_contains(shell("getent hosts 192.0.2.66")->out, "secret.test");
}

HOST_TEST(hosts_lookups, a_cname_chain_needs_a_rule_only_for_its_start)
{
    start_servers();

    expect_text(supervised("--allow connect=alias.test", "curl -sS alias.test")->out, SERVED "\n");
    expect_record("op=connect", "host=alias.test", "addr=192.0.2.12", "verdict=allow");
    expect_text(names_asked(), "alias.test");
}

HOST_TEST_TWICE(hosts_lookups, large_answers_come_by_edns_or_after_truncation_by_tcp)
{
    const char *program = "print(describe(exchange_udp(query('some.test'))))\n"
                          "print(describe(exchange_udp(query('some.test', edns=1232))))\n"
                          "print(describe(exchange_udp(query('many.test', edns=1232))))\n"
                          "print(len(addresses('many.test').split()))\n"
                          "show(echo, '192.0.2.199', b'last')\n";
    const char *wanted = "truncated\nNOERROR 40\ntruncated\n100\nb'last'\n";
    start_servers();

    expect_text(native_client(program), wanted);
    expect_text(client("--allow connect=some.test --allow connect=many.test", program), wanted);
}

HOST_TEST(hosts_lookups, a_changed_answer_is_followed)
{
    start_servers();
    publish_names("192.0.2.31 moving.test\n");
    struct process *run =
        start(.argv = WORDS("sysgate", "run", "--allow", "connect=moving.test", "--", "sh", "-ec",
                            "curl -sS moving.test; read line; curl -sS moving.test"));

    wait_for_output(run, SERVED);
    publish_names("192.0.2.32 moving.test\n");
    type_text(run, "\n");

    expect_text(finish(run)->out, SERVED "\n" SERVED "\n");
    expect_record("op=connect", "host=moving.test", "addr=192.0.2.31", "connected=true");
    expect_record("op=connect", "host=moving.test", "addr=192.0.2.32", "connected=true");
}

HOST_TEST(hosts_lookups, the_next_resolver_is_tried_when_one_is_down)
{
    replace_system_file("/etc/resolv.conf", "nameserver 192.0.2.54\nnameserver 192.0.2.53\n");

    expect_text(client(GOOD, "show(addresses, 'good.test')"), "192.0.2.10\n");
}

HOST_TEST(hosts_lookups, with_every_resolver_down_the_answer_is_a_server_failure)
{
    replace_system_file("/etc/resolv.conf", "nameserver 192.0.2.54\n");

    expect_text(client(GOOD, "print(describe(exchange_udp(query('good.test'))))"), "SERVFAIL 0\n");
    expect_record("op=dns", "host=good.test", "verdict=allow");
}

HOST_TEST(hosts_lookups, a_query_that_is_unanswered_at_the_end_is_recorded_once)
{
    write_file("silent.py", "import socket\n"
                            "server = socket.socket(type=socket.SOCK_DGRAM)\n"
                            "server.bind(('192.0.2.55', 53))\n"
                            "open('listening', 'w')\n"
                            "server.recv(512)\n"
                            "open('asked', 'w')\n");
    add_address("192.0.2.55");
    replace_system_file("/etc/resolv.conf", "nameserver 192.0.2.55\noptions timeout:30\n");
    struct process *resolver = start(.line = "exec python3 -BS silent.py");
    wait_for_file("listening");

    client(GOOD,
           "socket.socket(type=socket.SOCK_DGRAM).sendto(query('good.test'), (RESOLVER, 53))\n"
           "while not os.path.exists('asked'):\n"
           "    time.sleep(0.01)\n");
    expect_status(finish(resolver), 0);
    expect_number(count_records("op=dns"), 1);
    expect_record("op=dns", "host=good.test", "verdict=allow", "error=ECANCELED");
}

HOST_TEST_TWICE(hosts_lookups, a_name_in_the_hosts_file_works_without_a_query)
{
    start_servers();

    expect_text(supervised("--allow connect=pinned.test", "curl -sS pinned.test")->out,
                SERVED "\n");
    expect_record("op=connect", "host=pinned.test", "addr=192.0.2.20", "verdict=allow");

    expect_status(supervised(GOOD, "curl -sS pinned.test"), 7);
    expect_record("op=connect", "host=pinned.test", "verdict=deny", "error=EACCES");
    expect_text(names_asked(), "");
}

HOST_TEST(hosts_lookups, a_run_cannot_change_what_names_mean)
{
    for (const char *const *path = WORDS("/etc/hosts", "/etc/resolv.conf"); *path; path++) {
        const char *line = formatted("echo '# changed' >> %s", *path);

        expect_contains(supervised("--base none --default read=allow --default write=allow "
                                   "--default exec=allow",
                                   "%s", line)
                            ->err,
                        "Permission denied");
        expect_lacks(read_file(*path), "changed");
        prepare("%s", line);
    }
}

HOST_TEST(hosts_lookups, name_services_are_refused_quietly_whatever_the_rules)
{
    prepare("mkdir -p /run/nscd /run/systemd/resolve /run/avahi-daemon");

    for (const char *const *path = WORDS("/run/nscd/socket", "/run/avahi-daemon/socket",
                                         "/run/systemd/resolve/io.systemd.Resolve");
         *path; path++) {
        struct server *service = serve(SOCK_STREAM, *path);
        const char *line =
            formatted("call socket AF_UNIX SOCK_STREAM 0 , connect %%1 address:unix:%s", *path);
        /* The supervisor itself may ask nscd about its user, before the run starts. */
        struct process *run =
            supervised(formatted("--allow connect=unix:%s", *path), "%s , write %%1 ping 4", line);

        expect_text(run->out, "3\nEACCES\n");
        expect_lacks(run->err, "denied");
        expect_lacks(server_received(service), "ping");
        prepare("%s", line);
    }
}

HOST_TEST(hosts_lookups, a_malformed_query_is_refused_and_recorded)
{
    expect_text(client(WILD " " GOOD,
                       "good = query('good.test')\n"
                       "for bad in (good[:15],\n"
                       "            good[:12] + b'\\xc0\\x0c' + good[-4:],\n"
                       "            good[:5] + b'\\2' + good[6:] + query('secret.test')[12:],\n"
                       "            good[:12] + b'\\x09good.test\\0' + good[-4:],\n"
                       "            query('a\\0b.wild.test'),\n"
                       "            query('.'.join(['a' * 63] * 4) + '.wild.test')):\n"
                       "    print(describe(exchange_udp(bad)), describe(*exchange_tcp(bad)))\n"),
                "FORMERR 0 FORMERR 0\nFORMERR 0 FORMERR 0\nFORMERR 0 FORMERR 0\n"
                "FORMERR 0 FORMERR 0\nFORMERR 0 FORMERR 0\nFORMERR 0 FORMERR 0\n");
    expect_number(count_records("op=dns", "verdict=deny", "reason=?*"), 12);
    expect_text(names_asked(), "");
}

HOST_TEST(hosts_lookups, nothing_but_the_name_and_type_of_a_query_goes_out)
{
    add_address("198.51.100.53");
    replace_system_file("/etc/resolv.conf", "nameserver 198.51.100.53\n");
    struct process *upstream =
        start(.argv = WORDS("python3", "-uSc",
                            "import socket; s = socket.socket(type=socket.SOCK_DGRAM)\n"
                            "s.bind(('198.51.100.53', 53)); print('ready')\n"
                            "query, sender = s.recvfrom(999); print(query)\n"
                            "s.sendto(query[:2] + b'\\x81\\x83' + query[4:], sender)\n"));
    wait_for_output(upstream, "ready");

    client(GOOD, "exchange_udp(query('good.test', edns=1232, option=b'\\xfd\\xe9\\0\\6hidden'))");

    expect_contains(finish(upstream)->out, "good");
    expect_lacks(upstream->out, "hidden");
}

HOST_TEST(hosts_lookups, observe_lets_every_name_through_and_says_what_it_would_deny)
{
    start_servers();

    expect_text(shell("sysgate observe --default connect=deny -- curl -sS secret.test")->out,
                SERVED "\n");
    expect_record("op=dns", "host=secret.test", "verdict=allow", "would=deny");
    expect_record("op=connect", "host=secret.test", "verdict=allow", "would=deny");
}
