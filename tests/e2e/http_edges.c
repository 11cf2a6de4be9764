/* Opened connections whose peers are lenient, silent or greedy, or break off. */
#include "tests/e2e/asking.h"
#include "tests/e2e/web.h"

ISOLATED_SUITE(http_edges);

static const char tls_server[] =
    "import os, socket, ssl, struct\n"
    "os.chdir(os.path.dirname(__file__))\n"
    "context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
    "context.load_cert_chain('certificate.pem', 'key.pem')\n"
    "listener = socket.create_server(('', 443)); print('ready', flush=True)\n"
    "def accept(): return context.wrap_socket(listener.accept()[0], True)\n";

static void start_tls_server(const char *statements)
{
    make_certificate();
    write_file(backstage("serve.py"), formatted("%s%s", tls_server, statements));
    start_logged(formatted("python3 -ISu %s", backstage("serve.py")), backstage("serve.log"),
                 "ready");
}

/* To a parser of URLs, such as Node's, "//public/admin" is the path /admin on the host public. */
HOST_TEST(http_edges, a_path_cannot_pass_for_a_host)
{
    start_nginx();
    expect_contains(supervised("--allow 'request=GET good.test/echo'", "%s",
                               web_client("print(say(tls(), head('///echo/admin//a')))"))
                        ->out,
                    "\r\n\r\n/echo/admin//a ");
}

HOST_TEST(http_edges, a_deny_holds_behind_a_server_that_decodes_the_path_and_passes_it_on)
{
    const char *line = web_client("print(*map(get, ['/%2561dmin', '/%25252fadmin', '/admin%3Fx',\n"
                                  "    '/admin%23x', '/admin%253Bx', '/echo%2541%3F']))");

    start_nginx();
    expect_text(supervised(ALL_BUT_ADMIN, "%s", line)->out, "403 403 403 403 403 200\n");
    expect_lacks(nginx_news(), "dmin");
}

HOST_TEST(http_edges, nothing_stands_in_for_the_method_or_the_path)
{
    const char *line = web_client(
        "for query in ('_method=DELETE', 'a=1&%5Fmethod=PUT', 'a;.method=PUT',\n"
        "        '$httpMethod=DELETE', '_method=post', 'payment_method=card&q=_method'):\n"
        "    print(get('/echo?' + query, method='POST'))\n"
        "for line in 'X.HTTP.Method: PUT', 'X-Forwarded-Method: PUT', 'X-Original-URI: /admin':\n"
        "    print(get('/echo', line, method='POST'))\n");

    start_nginx();
    expect_text(supervised("--allow 'request=POST good.test/echo'", "%s", line)->out,
                "400\n400\n400\n400\n200\n200\n400\n400\n400\n");
    expect_number(count_occurrences(nginx_news(), "POST"), 2);
}

/* Python's server splits its first line at any of Unicode's spaces. */
HOST_TEST(http_edges, a_request_cannot_pass_for_another_protocol)
{
    const char *line =
        web_client("for line in ('GET\\x1f/admin\\x1fHTTP/1.0', '\\xa0GET /admin HTTP/1.0',\n"
                   "        '\\fGET /admin HTTP/1.0', 'GET\\x85/admin'):\n"
                   "    say(plain(8080), line + CRLF * 2)\n");

    start_servers();
    expect_status(supervised(ALL_BUT_ADMIN " " GOOD, "%s", line), 0);
    expect_lacks(servers_log(), "admin");
    expect_number(count_records("op=request", "status=400"), 4);
    prepare("%s", line);
    expect_number(count_occurrences(servers_log(), "/admin"), 4);
}

/* Servers still take a hello for TLS 1.2 in the wrapping of SSL 2, which has no server name. */
HOST_TEST(http_edges, nor_can_a_hello_in_an_old_wrapping)
{
    start_servers();
    expect_text(
        supervised(
            ALL_BUT_ADMIN " " GOOD, "%s",
            web_client("peer = plain(7)\n"
                       "peer.sendall(b'\\x80\\x2c\\1\\3\\3\\0\\3\\0\\0\\0\\x20' + b'\\n' * 35)\n"
                       "print(attempt(lambda: peer.recv(1)) in ('closed', b''))\n"))
            ->out,
        "True\n");
    expect_record("op=connect", "verdict=deny", "reason=*its TLS names no server");
}

HOST_TEST(http_edges, a_request_rule_does_not_let_a_run_listen_to_another_service)
{
    const char *line = web_client("print(attempt(lambda: len(plain(25).recv(1))))");

    start_servers();
    expect_text(supervised(ALL_BUT_ADMIN, "%s", line)->out, "closed\n");
    expect_record("op=connect", "verdict=deny", "reason=*neither TLS nor HTTP");
    expect_text(supervised(ALL_BUT_ADMIN " " GOOD, "%s", line)->out, "1\n");
}

/* Most clients take the end of TCP for the end of such a body, though TLS was not closed. */
HOST_TEST(http_edges, a_body_that_runs_to_the_end_is_not_whole_after_a_reset_or_a_forged_record)
{
    start_tls_server(
        "while True:\n"
        "    peer = accept(); how = peer.recv(999).split()[1]\n"
        "    peer.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\nhalf')\n"
        "    if how == b'/reset':\n"
        "        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))\n"
        "    if how == b'/forged': os.write(peer.fileno(), b'\\x17\\3\\3\\0\\x20' + bytes(32))\n"
        "    peer.close()\n");
    expect_text(supervised(ALL_BUT_ADMIN,
                           "for how in reset forged closed; do "
                           "curl -kso /dev/null https://good.test/$how; echo $?; done")
                    ->out,
                "56\n56\n0\n");
}

HOST_TEST(http_edges, a_silent_server_does_not_keep_the_connection_of_a_client_that_has_left)
{
    start_tls_server("import signal; signal.pause()\n");

    struct process *run =
        start(.line = formatted(
                  "exec sysgate run " ALL_BUT_ADMIN " -- %s",
                  web_client(
                      "print('ready')\n"
                      "peer = plain(443); peer.settimeout(0.05); attempt(lambda: tls(over=peer))\n"
                      "peer = plain(443); peer.sendall(head('/').encode()); input()\n"
                      "peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, "
                      "0))\n"
                      "peer.close(); input()\n")));
    wait_for_output(run, "ready");
    wait_for_log("\"transfer\"", 1);
    type_text(run, "\n");
    wait_for_log("\"transfer\"", 2);
    type_text(run, "\n");
    expect_status(finish(run), 0);
}

/* With compression a head of 60 KB costs its sender a few bytes, and these are never finished. */
HOST_TEST(http_edges, heads_count_towards_the_cap_on_memory)
{
    start_nginx();

    struct process *run = supervised(
        ALL_BUT_ADMIN, "%s",
        web_client("def hoard():\n"
                   "    peer = Http2(); peers.append(peer)\n"
                   "    peer.peer.sendall(frame(SETTINGS, 0, 0, struct.pack('!HI', 4, 0)))\n"
                   "    for _ in range(128): peer.start('/admin', *[('x', 'a' * 3000)] * 20)\n"
                   "    peer.ended.clear(); peer.file.read(2000)\n"
                   "peers = []\n"
                   "for _ in range(40): attempt(hoard)\n"
                   "print(get('/'))\n"));
    expect_text(run->out, "200\n");
    expect_record("op=connect", "verdict=deny", "reason=*more than 256 MiB*");
}

HOST_TEST(http_edges, credentials_reach_neither_the_log_nor_a_notice)
{
    start_nginx();

    struct process *run = supervised(
        ALL_BUT_ADMIN, "%s",
        web_client(
            "secret = 'Zq81' + 'xLw0pR7tYb3Nk5Vd'\n"
            "for path in '/echo', '/admin':\n"
            "    for name in ('access_token', 'key', 'api_key', 'sig', 'X-Amz-Signature',\n"
            "            'X-Amz-Security-Token', 'jwt', 'client_secret', 'code', 'password'):\n"
            "        get(f'{path}?a=1&{name}={secret}', 'Authorization: Bearer ' + secret)\n"
            "get(f'https://me:{secret}@good.test/')\n"
            "get(f'/a/../b?token={secret}')\n"));
    expect_number(count_records("op=request"), 22);
    expect_lacks(run->err, "xLw0pR7");
    expect_contains(read_file(log_path()), "access_token=");
    expect_lacks(read_file(log_path()), "xLw0pR7");
}
