/* What clients and servers do over an opened connection works as it does natively. */
#include "tests/e2e/web.h"

ISOLATED_SUITE(http_streams);

static const char *output(const char *options, const char *line)
{
    struct process *run = supervised(options, "%s", line);

    expect_status(run, 0);
    return run->out;
}

static void expect_each_request_judged(const char *curl, const char *scheme, const char *version)
{
    struct process *run = supervised(
        ALL_BUT_ADMIN,
        "%1$s -sS -w '%%{http_code} %%{num_connects}\\n' %2$s/?a=1 %2$s/admin/x %2$s/index.html",
        curl, scheme);

    expect_status(run, 0);
    expect_contains(run->out, SERVED "\n200 1\nsysgate: denied");
    expect_contains(run->out, "403 0\n" SERVED "\n200 0\n");
    expect_text(nginx_news(), formatted("GET good.test /index.html 200 %1$s\n"
                                        "GET good.test /index.html 200 %1$s\n",
                                        version));
    expect_record("op=request", "method=GET", "host=good.test", "url=/?a=1", "verdict=allow",
                  "status=200", "sent=0", "received=12");
    expect_record("op=request", "url=/admin/x", "verdict=deny", "status=403");
    expect_number(count_records("op=request"), 3);
    expect_number(count_records("op=transfer", "!error"), 1);
}

HOST_TEST_TWICE(http_streams, each_request_on_a_connection_is_judged)
{
    start_nginx();
    expect_each_request_judged("curl -k --http2", "https://good.test", "HTTP/2.0");
    expect_each_request_judged("curl -k --http1.1", "https://good.test", "HTTP/1.1");
    expect_each_request_judged("curl -k --tls-max 1.2 --no-alpn", "https://good.test", "HTTP/1.1");
    expect_each_request_judged("curl", "http://good.test", "HTTP/1.1");
}

HOST_TEST(http_streams, so_it_is_through_the_users_proxy)
{
    const char *log = start_proxy();

    start_nginx();
    setenv("https_proxy", "http://127.0.0.1:3128", true);
    setenv("http_proxy", "http://127.0.0.1:3128", true);
    expect_each_request_judged("curl -k", "https://good.test", "HTTP/2.0");
    expect_contains(read_file(log), "CONNECT good.test:443");

    const char *out = output(ALL_BUT_ADMIN, "curl -sS good.test/admin secret.test good.test");
    expect_number(count_occurrences(out, "sysgate: denied"), 2);
    expect_contains(out, SERVED);
    expect_lacks(read_file(log), "admin");
    expect_lacks(read_file(log), "secret.test");
}

HOST_TEST(http_streams, so_it_is_for_a_rewritten_host)
{
    start_nginx();
    write_file("rules.ini", "[rewrite]\nhost = good.test:443 -> 127.0.0.1:443\n");

    const char *out = output("-r rules.ini --deny 'request=* good.test/admin'",
                             "curl -ksS https://good.test/ https://good.test/admin");
    expect_contains(out, SERVED "\nsysgate: denied");
    expect_text(nginx_news(), "GET good.test /index.html 200 HTTP/2.0\n");
}

HOST_TEST(http_streams, large_bodies_arrive_whole_both_ways)
{
    start_nginx();
    start_web_server("backend");
    prepare("head -c 9000000 /dev/urandom > big && cp big $SITE/");

    const char *sum = shell("md5sum < big | cut -c -32")->out;
    for (const char *const *version = WORDS("--http1.1", "--http2"); *version; version++) {
        const char *out = output(
            ALL_BUT_ADMIN,
            formatted("c='curl -ksS %s'; u=https://good.test\n"
                      "$c $u/big | md5sum | cut -c -32\n"
                      "$c --data-binary @big -H Expect: $u/app\n"
                      "$c -X POST -T - $u/app < big\n"
                      "$c --data-binary @big -H Expect: -o /dev/null -w %%{http_code} $u/admin",
                      *version));

        expect_text(out, formatted("%1$s%1$s%1$s403", sum));
        expect_record("op=request", "url=/big", "received=9000000");
        expect_number(count_records("op=request", "url=/app", "sent=9000000", "status=200"), 2);
    }
}

HOST_TEST(http_streams, an_event_arrives_before_the_next_is_written)
{
    start_nginx();
    start_web_server("backend");
    for (const char *const *version = WORDS("--http1.1", "--http2"); *version; version++)
        expect_text(
            output(ALL_BUT_ADMIN,
                   formatted(
                       "curl -ksSN %s https://good.test/app/events | "
                       "{ read line; echo $line; curl -ksS https://good.test/app/release; cat; }",
                       *version)),
            "data: first\nreleased\n\ndata: last\n\n");
}

HOST_TEST(http_streams, a_client_that_expects_a_100_gets_the_servers_or_a_403)
{
    start_nginx();
    start_web_server("backend");
    expect_text(output(ALL_BUT_ADMIN,
                       web_client("fields = 'Expect: 100-continue', 'Content-Length: 2'\n"
                                  "peer = tls()\n"
                                  "peer.sendall(head('/app', *fields, method='POST').encode())\n"
                                  "print(peer.recv(99).split()[1].decode(), statuses(peer, 'hi'))\n"
                                  "print(get('/admin', *fields, method='POST', last=False))\n")),
                "100 200\n403\n");
}

HOST_TEST(http_streams, a_response_ends_as_the_server_ended_it)
{
    start_nginx();
    start_web_server("backend");
    expect_text(output("--allow 'request=* good.test:9000'",
                       "for p in cut cut-chunks to-close; do "
                       "curl -s good.test:9000/app/$p; echo \" $?\"; done;"
                       "curl -si good.test:9000/app/to-close | grep -ci alt-svc;"
                       "curl -si good.test:9000/app/trailer | grep -aoE '103|Sum: 7';"
                       "curl -s good.test:9000/app/switch"),
                "half 18\nhalf 18\nall of it 0\n0\n103\nSum: 7\n"
                "sysgate: cannot pass on the server's response: it switches to a protocol that "
                "was not asked for\n");
    expect_text(output(ALL_BUT_ADMIN,
                       "curl -ks https://good.test/app/cut -o /dev/null; echo $?;"
                       "for v in --http1.0 --http1.1 --http2; do curl -ksI $v "
                       "https://good.test/ https://good.test/admin | grep -c ^HTTP; done"),
                "92\n2\n2\n2\n");
}

HOST_TEST(http_streams, a_websocket_is_judged_at_its_upgrade)
{
    make_certificate();

    const char *log = start_web_server("websocket");
    expect_text(
        output("--allow 'request=GET good.test:9443/chat'",
               web_client("import asyncio, websockets\n"
                          "async def talk(path):\n"
                          "    url = 'wss://good.test:9443' + path\n"
                          "    async with websockets.connect(url, compression=None,\n"
                          "            ssl=ssl._create_unverified_context()) as peer:\n"
                          "        for message in 'hello', bytes(900000):\n"
                          "            await peer.send(message)\n"
                          "            print(await peer.recv() == message)\n"
                          "asyncio.run(talk('/chat'))\n"
                          "try: asyncio.run(talk('/shell'))\n"
                          "except websockets.InvalidStatusCode as e: print(e.status_code)\n")),
        "True\nTrue\n403\n");
    expect_record("op=request", "url=/chat", "status=101", "sent=9000*", "received=9000*");
    expect_text(read_file(log), "ready\nopened /chat\n");
}

HOST_TEST(http_streams, grpc_streams_both_ways_and_keeps_its_trailers)
{
    make_certificate();

    const char *log = start_web_server("grpc");
    const char *out = output(
        "--allow 'request=POST good.test:50051/t.Store/{Echo,Fail}' "
        "--allow 'request=POST good.test:50052/t.Store/{Echo,Fail}'",
        web_client(
            "import grpc, os, queue\n"
            "os.environ['GRPC_DNS_RESOLVER'] = 'native'\n"
            "roots = grpc.ssl_channel_credentials(open(os.environ['SSL_CERT_FILE'], 'rb').read())\n"
            "for channel in (grpc.secure_channel('good.test:50051', roots),\n"
            "                grpc.insecure_channel('good.test:50052')):\n"
            "    words = queue.Queue()\n"
            "    call = channel.stream_stream('/t.Store/Echo')(iter(words.get, None))\n"
            "    for word in b'one', bytes(900000):\n"
            "        words.put(word)\n"
            "        print(next(call) == word)\n"
            "    words.put(None)\n"
            "    print(list(call), dict(call.trailing_metadata()))\n"
            "    for name in 'Fail', 'Erase':\n"
            "        print(channel.unary_unary('/t.Store/' + name).future(b'').code().name)\n"));
    const char *each = "True\nTrue\n[] {'sum': '7'}\nNOT_FOUND\nPERMISSION_DENIED\n";

    expect_text(out, formatted("%s%s", each, each));
    expect_text(read_file(log), "ready\ncalled Echo\ncalled Echo\n");
}

/* The other connection is a round trip through sysgate, after which it has seen the settings. */
HOST_TEST(http_streams, an_http2_server_may_speak_first)
{
    start_nginx();
    start_web_server("grpc");
    expect_text(
        output(
            ALL_BUT_ADMIN,
            web_client("peer = plain(50052); get('/')\n"
                       "print(Http2(peer).get('/t.Store/None', ('te', 'trailers'), "
                       "('content-type', 'application/grpc'), method='POST', scheme='http'))\n")),
        "200\n");
}

HOST_TEST(http_streams, a_stream_or_a_connection_that_is_stuck_holds_up_no_other)
{
    start_nginx();
    prepare("truncate -s 1G $SITE/big");
    expect_text(output(ALL_BUT_ADMIN,
                       web_client("unread, unfinished, silent = tls(), tls(), plain(443)\n"
                                  "unread.sendall(head('/big').encode())\n"
                                  "unfinished.sendall(b'GET / HTTP/1.1\\r\\nHo')\n"
                                  "peer = Http2()\n"
                                  "peer.start('/big')\n"
                                  "streams = [peer.start('/') for _ in range(100)]\n"
                                  "print({peer.finish(each) for each in streams}, get('/'))\n")),
                "{'200'} 200\n");
    expect_number(count_records("op=request", "url=/big"), 2);
    expect_no_record("op=request", "url=/big", "received=?????????*");
}

HOST_TEST(http_streams, what_was_sent_just_before_the_run_ended_goes_out)
{
    start_nginx();
    output(ALL_BUT_ADMIN, web_client("import os\n"
                                     "peer = tls()\n"
                                     "peer.sendall(head('/echo/last').encode())\n"
                                     "os._exit(0)\n"));
    expect_contains(nginx_news(), "GET good.test /echo/last");
    expect_record("op=request", "url=/echo/last", "verdict=allow");
}

/* With so few descriptors, most relays run on a thread with a table of its own. */
HOST_TEST(http_streams, many_connections_need_few_of_the_supervisors_descriptors)
{
    start_nginx();

    struct process *run = shell("ulimit -n 400; sysgate run " ALL_BUT_ADMIN " -- %s",
                                web_client("peers = [plain() for _ in range(150)]\n"
                                           "print({statuses(p, head('/')) for p in peers})\n"));
    expect_text(run->out, "{'200'}\n");
    expect_number(count_records("op=request", "status=200"), 150);
}
