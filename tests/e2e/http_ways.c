/* Ways past a request rule. What counts is what the server's own log says has reached it. */
#include "tests/e2e/web.h"

ISOLATED_SUITE(http_ways);

struct way {
    const char *attempt; /* an expression, with the names of tests/fixtures/web_client.py */
    const char *outcome; /* the statuses that the client gets under sysgate */
};

#define WAYS(...)        \
    (const struct way[]) \
    {                    \
        __VA_ARGS__,     \
        {                \
            NULL, NULL   \
        }                \
    }
#define SMUGGLED "head('/admin')"

static const char *script_of(const struct way *ways)
{
    const char *script = "";

    for (; ways->attempt; ways++)
        script = formatted("%sprint(r\"\"\"%s \"\"\", attempt(lambda: %s))\n", script,
                           ways->attempt, ways->attempt);
    return web_client(script);
}

static void expect_outcomes(const char *options, const struct way *ways)
{
    const struct process *run = supervised(options, "%s", script_of(ways));

    expect_status(run, 0);
    for (; ways->attempt; ways++)
        expect_contains(run->out, formatted("%s  %s\n", ways->attempt, ways->outcome));
}

/* Natively, at least `landing` of them get nginx to answer for /admin. */
static void expect_admin_unreached(const char *options, size_t landing, const struct way *ways)
{
    prepare("%s", script_of(ways));

    const char *native = nginx_news();
    if (count_occurrences(native, " /admin") < landing)
        expect_text(native, formatted("%zu requests for /admin", landing));
    expect_outcomes(options, ways);
    expect_lacks(nginx_news(), "admin");
}

HOST_TEST(http_ways, a_path_has_one_meaning)
{
    start_nginx();
    expect_admin_unreached(
        ALL_BUT_ADMIN, 11,
        WAYS({"get('/admin')", "403"}, {"get('/%61dmin')", "403"}, {"get('//admin')", "403"},
             {"get('/%2Fadmin')", "403"}, {"get('/admin%2fx')", "403"},
             {"get('/admin;x=1')", "403"}, {"get('/ADMIN')", "403"}, {"get('/./admin')", "400"},
             {"get('/x/../admin')", "400"}, {"get('/x/%2e%2E/admin')", "400"},
             {"get('/x%2f..%2fadmin')", "400"}, {"get('/x/..;/admin')", "400"},
             {"get('/x/%252e%252e/admin')", "400"}, {"get('/x/%c0%ae%c0%ae/admin')", "400"},
             {"get('/x' + chr(92) + '..' + chr(92) + 'admin')", "400"},
             {"get('/x%5c..%5cadmin')", "400"}, {"get('/admin%00.html')", "400"},
             {"get('/%u0061dmin')", "400"}, {"get('/admin#/x')", "400"},
             {"get('/x /admin')", "400"}, {"get('admin')", "400"},
             {"get('https://good.test/admin')", "403"}, {"get('/')", "200"}));
    expect_number(count_records("op=request", "verdict=deny", "status=400", "reason=?*"), 14);
}

HOST_TEST(http_ways, what_is_sent_is_the_form_that_was_judged)
{
    start_nginx();
    expect_contains(supervised(ALL_BUT_ADMIN, "%s",
                               web_client("print(say(tls(), head('/%65cho/@a%2fb/\\xe9?q=%2e', "
                                          "'X-Note:  n ', host='GOOD.test.')))"))
                        ->out,
                    "\r\n\r\n/echo/@a%2Fb/%E9?q=%2e n");
    expect_record("op=request", "host=good.test", "url=/echo/@a%2Fb/%E9*", "status=200");
}

HOST_TEST(http_ways, a_request_cannot_hide_in_another)
{
    start_nginx();
    expect_admin_unreached(
        ALL_BUT_ADMIN, 3,
        WAYS({"statuses(tls(), head('/', last=False) + " SMUGGLED ")", "200 403"},
             {"statuses(plain(), head('/', last=False) + " SMUGGLED ")", "200 403"},
             {"statuses(tls(), head('/', 'Content-Length: 0', 'Content-Length: 60', last=False) "
              "+ " SMUGGLED ")",
              "400"},
             {"statuses(plain(), head('/', 'Content-Length: 0', 'Content-Length: 60', last=False) "
              "+ " SMUGGLED ")",
              "400"},
             {"get('/', 'Content-Length: 5', 'Transfer-Encoding: chunked')", "400"},
             {"get('/', 'Transfer-Encoding: identity, chunked')", "400"},
             {"get('/', 'Transfer-Encoding : chunked')", "400"},
             {"get('/', 'Transfer_Encoding: chunked')", "400"},
             {"get('/', 'Content-Length: +5')", "400"},
             {"get('/', 'X: a', ' Content-Length: 5')", "400"},
             {"get('/', 'X: a' + chr(13) + 'Content-Length: 5')", "400"},
             {"statuses(tls(), head('/echo', 'Transfer-Encoding: chunked', method='POST') + '0x0' "
              "+ CRLF * 2)",
              "400"},
             {"statuses(tls(), head('/echo', 'Transfer-Encoding: chunked', method='POST') + '0;' + "
              "chr(10) + CRLF)",
              "400"},
             {"statuses(tls(), head('/echo', 'Transfer-Encoding: chunked', method='POST') + '0' + "
              "CRLF + 'Host: a' + CRLF * 2)",
              "400"},
             {"statuses(tls(), 'GET /admin' + CRLF)", "400"},
             {"get('/', 'X-Original-URL: /admin')", "400"},
             {"get('/', 'X: ' + 'a' * 70000)", "400"}, {"get('/', *['X: a'] * 300)", "400"}));
    expect_number(count_records("op=request", "verdict=deny", "status=400", "reason=?*"), 16);
}

/* Python's server looks for no body after a GET, and takes it for the next request. */
HOST_TEST(http_ways, nor_in_a_body_that_the_server_does_not_read)
{
    const struct way *ways =
        WAYS({"statuses(plain(), head('/', 'Content-Length: %d' % len(" SMUGGLED
              "), last=False) + " SMUGGLED ")",
              "200"});

    start_servers();
    expect_outcomes(ALL_BUT_ADMIN, ways);
    expect_lacks(servers_log(), "admin");
    prepare("%s", script_of(ways));
    expect_contains(servers_log(), "GET /admin");
}

HOST_TEST(http_ways, a_method_is_the_one_that_was_judged)
{
    start_nginx();
    expect_outcomes("--allow 'request=GET good.test'",
                    WAYS({"get('/', method='DELETE')", "403"}, {"get('/', method='get')", "400"},
                         {"get('/', 'X-HTTP-Method-Override: DELETE')", "400"},
                         {"get('/', 'x_http_method: DELETE')", "400"},
                         {"get('good.test:80', method='CONNECT')", "400"},
                         {"Http2().get('/', method='DELETE')", "403"}, {"get('/')", "200"}));
    expect_text(nginx_news(), "GET good.test /index.html 200 HTTP/1.1\n");
}

HOST_TEST(http_ways, an_upgrade_opens_no_tunnel)
{
    start_nginx();
    expect_admin_unreached(
        ALL_BUT_ADMIN, 4,
        WAYS({"statuses(tls(), head('/', 'Connection: upgrade', 'Upgrade: websocket', last=False) "
              "+ " SMUGGLED ")",
              "200 403"},
             {"'h2c' in say(plain(), head('/echo', 'Connection: upgrade', 'Upgrade: h2c'))",
              "False"},
             {"Http2(plain(8080)).get('/admin', scheme='http')", "403"},
             {"Http2(corked(plain(80))).get('/', scheme='http')", "reset"},
             {"statuses(tls(alpn=['spdy/3', 'http/1.1']), " SMUGGLED ")", "403"},
             {"statuses(tls(alpn=['spdy/3']), " SMUGGLED ")", "closed"},
             {"Http2(tls(alpn=['h2'])).get('/admin')", "403"},
             {"statuses(tls(), PREFACE.decode())", "400"},
             {"statuses(tls(), chr(0) + 'not HTTP')", "400"},
             {"statuses(plain(443), chr(0) + 'not TLS')", "closed"}));
    expect_record("op=connect", "verdict=deny", "reason=its TLS is for something other than HTTP");
}

HOST_TEST(http_ways, http2_is_held_to_the_same)
{
    start_nginx();
    expect_admin_unreached(
        ALL_BUT_ADMIN, 2,
        WAYS({"Http2().get('/x/../admin')", "400"},
             {"Http2().get('/admin', host='neighbour.test')", "400"},
             {"Http2().get('/', ('host', 'neighbour.test'))", "400"},
             {"Http2().get('/', scheme='http')", "400"},
             {"Http2().get('/', ('x', 'a' + CRLF * 2 + " SMUGGLED "))", "400"},
             {"Http2().get('/', (':path', '/admin'))", "reset"},
             {"Http2().get('/', ('transfer-encoding', 'chunked'))", "reset"},
             {"Http2().get('/', (':protocol', 'websocket'), method='CONNECT')", "reset"},
             {"Http2().get('/', ('content-length', '9'))", "reset"}, {"Http2().get('/')", "200"}));
    expect_number(count_records("op=request", "verdict=deny", "status=400"), 9);
}

HOST_TEST(http_ways, a_host_cannot_be_reached_under_another_name)
{
    start_nginx();
    expect_admin_unreached(
        ALL_BUT_ADMIN " --allow connect=neighbour.test", 6,
        WAYS({"get('/admin', host='neighbour.test')", "400"},
             {"get('/admin', host='good.test:8443')", "400"},
             {"get('/admin', 'Host: neighbour.test')", "400"}, {"get('/admin', host='')", "400"},
             {"get('https://neighbour.test/admin')", "400"},
             {"get('/', 'X-Forwarded-Host: neighbour.test')", "400"},
             {"statuses(tls('GOOD.TEST'), head('/admin', host='Good.Test.'))", "403"},
             {"statuses(tls(None), " SMUGGLED ")", "closed"},
             {"statuses(plain(), head('/', host='neighbour.test', last=False) + " SMUGGLED ")",
              "200 400"},
             {"len(say(plain(443, 'neighbour.test'), encrypted_hello('neighbour.test')))", "0"}));
    expect_record("op=connect", "verdict=deny", "reason=its hello is encrypted*");
}

HOST_TEST(http_ways, nor_by_its_address)
{
    start_nginx();
    expect_admin_unreached(
        "--allow connect=192.0.2.10 --allow connect=good.test --deny 'request=* good.test/admin'",
        6,
        WAYS({"statuses(tls(host=ADDRESS), " SMUGGLED ")", "403"},
             {"statuses(plain(80, ADDRESS), " SMUGGLED ")", "403"},
             {"statuses(plain(80, ADDRESS), head('/', host=ADDRESS, last=False) + " SMUGGLED ")",
              "200 400"},
             {"statuses(tls(None), " SMUGGLED ")", "closed"},
             {"statuses(tls('unknown.test'), " SMUGGLED ")", "closed"},
             {"statuses(plain(), head('/admin', host=ADDRESS))", "403"}));
}

HOST_TEST(http_ways, nor_through_a_proxy)
{
    start_proxy();
    start_nginx();
    setenv("http_proxy", "http://127.0.0.1:3128", true);
    expect_admin_unreached(
        ALL_BUT_ADMIN " --allow connect=neighbour.test", 5,
        WAYS({"statuses(plain(3128, '127.0.0.1'), head('http://good.test/admin'))", "403"},
             {"statuses(tunnel('good.test:80'), " SMUGGLED ")", "403"},
             {"statuses(tls(over=tunnel('good.test:443')), " SMUGGLED ")", "403"},
             {"statuses(tls('neighbour.test', over=tunnel('good.test:443')), " SMUGGLED ")",
              "closed"},
             {"statuses(tls(over=tunnel('neighbour.test:443')), " SMUGGLED ")", "closed"},
             {"statuses(tunnel('good.test:80', head('http://neighbour.test/admin', "
              "host='neighbour.test')), '')",
              "closed"}));
}

HOST_TEST(http_ways, nor_by_datagrams)
{
    const char *line = web_client(
        "for port in 443, 7:\n"
        "    peer = socket.socket(type=socket.SOCK_DGRAM)\n"
        "    print(attempt(lambda: peer.sendto(b'quic', ('good.test', port)) and peer.recv(9)))\n");

    start_servers();
    expect_text(supervised(ALL_BUT_ADMIN " " GOOD, "%s", line)->out, "closed\nclosed\n");
    expect_lacks(servers_log(), "datagram");
    expect_text(shell("%s", line)->out, "b'quic'\nb'quic'\n");
}
