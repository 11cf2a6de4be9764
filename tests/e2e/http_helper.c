/* The HTTP helper: whom it trusts, what it holds, how it waits, and how it fails. */
#include <signal.h>

#include "tests/e2e/asking.h"
#include "tests/e2e/web.h"

ISOLATED_SUITE(http_helper);

static pid_t helper_of(const struct process *run)
{
    return (pid_t)strtol(shell("pgrep -P %d -x sysgate-http", run->pid)->out, NULL, 10);
}

static struct process *start_paused(const char *options, const char *statements)
{
    struct process *run =
        start(.line = formatted("exec sysgate run %s -- %s", options, web_client(statements)));

    wait_for_output(run, "ready");
    return run;
}

static void expect_unverified(const char *host, const char *cause)
{
    struct process *run = supervised("--allow 'request=* *.test'", "curl -ksS https://%s/", host);

    expect_status(run, 35);
    expect_contains(run->err, formatted("the server's certificate did not verify: %s", cause));
    expect_record("op=connect", formatted("host=%s", host), "verdict=deny",
                  "reason=*did not verify*");
    expect_text(nginx_news(), "");
}

HOST_TEST(http_helper, a_server_that_does_not_verify_gets_no_request)
{
    start_nginx();
    expect_unverified("wild.test", "hostname mismatch");
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                                         "PIP_CERT", "NODE_EXTRA_CA_CERTS");
         *name; name++)
        unsetenv(*name);
    expect_unverified("good.test", "self-signed certificate");

    /* The run cannot add to the roots, even where it can write their file. */
    write_file("roots.pem", "");
    setenv("NODE_EXTRA_CA_CERTS", absolute("roots.pem"), true);
    write_file("server.txt", read_file(backstage("certificate.pem")));
    expect_status(supervised(ALL_BUT_ADMIN " --allow write=roots.pem",
                             "cat server.txt > roots.pem; curl -ks https://good.test/"),
                  35);
    expect_text(supervised(ALL_BUT_ADMIN, "curl -ks https://good.test/")->out, SERVED "\n");
}

HOST_TEST(http_helper, a_session_is_resumed_only_with_the_host_that_verified)
{
    start_nginx();
    expect_text(supervised("--allow 'request=* *.test'",
                           "for h in good good neighbour wild good; do "
                           "curl -ks https://$h.test/resumed || printf x; done")
                    ->out,
                ".r.xr");
}

/* The root signs an intermediate, and that a certificate for each port. */
HOST_TEST(http_helper, a_chain_must_be_whole_current_and_for_a_server)
{
    prepare("cd %s && k='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes' &&"
            "openssl req -x509 $k -subj /CN=root -keyout root.key -out root.pem &&"
            "openssl req -x509 $k -subj /CN=middle -CA root.pem -CAkey root.key -keyout middle.key "
            "-out middle.pem &&"
            "openssl req -new $k -subj /CN=good.test -keyout leaf.key -out leaf.csr &&"
            "sign() { printf \"$3\" > ext; openssl x509 -req -in leaf.csr -CA middle.pem -CAkey "
            "middle.key "
            "-days $2 -extfile ext -out $1.pem && cat middle.pem >> $1.pem; } && "
            "san=subjectAltName=DNS:good.test &&"
            "sign 1 1 $san && sign 2 -1 $san && sign 3 1 $san'\\nextendedKeyUsage=clientAuth' &&"
            "sign 4 1 keyUsage=digitalSignature",
            backstage(""));
    write_file(backstage("serve.py"),
               "import os, socket, ssl\n"
               "os.chdir(os.path.dirname(__file__))\n"
               "listener = socket.create_server(('', 443)); print('ready', flush=True)\n"
               "for number in '1234':\n"
               "    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
               "    context.load_cert_chain(number + '.pem', 'leaf.key')\n"
               "    try: peer = context.wrap_socket(listener.accept()[0], True)\n"
               "    except OSError: continue\n"
               "    peer.recv(999); peer.sendall(b'HTTP/1.1 204 OK\\r\\n\\r\\n')\n");
    start_logged(formatted("python3 -IS %s", backstage("serve.py")), backstage("serve.log"),
                 "ready");
    setenv("SSL_CERT_FILE", backstage("root.pem"), true);

    expect_text(
        supervised(ALL_BUT_ADMIN, "for i in 1 2 3 4; do curl -ks https://good.test/; echo $?; done")
            ->out,
        "0\n35\n35\n35\n");
    expect_record("op=connect", "reason=*certificate has expired");
    expect_record("op=connect", "reason=*certificate purpose");
    expect_record("op=connect", "reason=*hostname mismatch");
}

HOST_TEST(http_helper, a_client_that_rejects_the_certificate_is_named_with_the_remedy)
{
    start_nginx();
    write_file("own.txt", read_file(backstage("certificate.pem")));

    struct process *run = supervised(ALL_BUT_ADMIN, "curl -sS --cacert own.txt https://good.test/");
    expect_status(run, 60);
    expect_contains(run->err, "for curl; the program rejected the certificate");
    expect_contains(run->err, "$SSL_CERT_FILE");
    expect_text(nginx_news(), "");
}

HOST_TEST(http_helper, other_hosts_stay_as_they_are_and_start_no_helper)
{
    start_nginx();
    write_file("own.txt", read_file(backstage("certificate.pem")));
    expect_text(supervised(ALL_BUT_ADMIN " --allow connect=neighbour.test",
                           "curl -sS --cacert own.txt https://neighbour.test/admin")
                    ->out,
                "admin");
    expect_no_record("op=request");

    struct process *run = start_paused(GOOD, "print(get('/'), 'ready'); input()");
    expect_number(helper_of(run), 0);
    expect_lacks(shell("ldd /proc/%d/exe", run->pid)->out, "libssl");
    expect_lacks(shell("ldd /proc/%d/exe", run->pid)->out, "nghttp2");
}

HOST_TEST(http_helper, it_is_confined_and_its_death_fails_closed_with_the_cause)
{
    start_nginx();

    struct process *run = start_paused(
        ALL_BUT_ADMIN,
        "peer = Http2()\n"
        "print(peer.get('/'), 'ready'); input()\n"
        "print(attempt(lambda: peer.get('/admin')), attempt(lambda: get('/admin')))\n");
    pid_t helper = helper_of(run);
    expect_true(helper > 0);
    expect_contains(read_file(formatted("/proc/%d/status", helper)), "Seccomp:\t2");
    expect_text(shell("ls -l /proc/%d/fd | grep -c -- '-> /'", helper)->out, "0\n");

    expect_number(kill(helper, SIGKILL), 0);
    wait_for_log("the HTTP helper failed: it died", 1);
    type_text(run, "\n");
    expect_text(finish(run)->out, "200 ready\nclosed closed\n");
    expect_contains(run->err, "the HTTP helper failed: it died");
    expect_number(count_records("op=connect", "reason=the HTTP helper failed: it died"), 2);
    expect_lacks(nginx_news(), "admin");
}

HOST_TEST(http_helper, a_question_holds_up_only_its_own_request)
{
    start_nginx();

    struct process *run =
        start_asking("--allow 'request=* good.test' --ask 'request=* good.test/admin'",
                     web_client("peer = Http2()\n"
                                "asked = peer.start('/admin/a')\n"
                                "print(peer.get('/'), get('/'), 'meanwhile')\n"
                                "print(peer.finish(asked))\n"));
    wait_for_output(run, "200 200 meanwhile");
    question(1);
    expect_lacks(nginx_news(), "admin");
    reply(1, "allow", "once");
    expect_text(finish(run)->out, "200 200 meanwhile\n200\n");
    expect_text(nginx_news(), "GET good.test /admin/a 200 HTTP/2.0\n");
}

HOST_TEST(http_helper, a_request_outlasts_a_server_that_hangs_up_during_its_question)
{
    start_nginx();
    start_proxy();
    setenv("all_proxy", "http://127.0.0.1:3128", true);

    struct process *run =
        start_asking("--allow 'request=* good.test' --ask 'request=POST good.test'",
                     "for way in '' '--noproxy good.test'; do for v in --http1.1 --http2; do "
                     "curl -ksS $way $v -d body https://good.test/echo; done; done; curl -sS "
                     "--noproxy good.test -d body good.test/echo");
    for (size_t i = 1; i <= 5; i++) {
        question(i);
        restart_nginx();
        reply(i, "allow", "once");
    }
    expect_text(finish(run)->out, "/echo /echo /echo /echo /echo ");
    expect_number(count_occurrences(questions(), "\n"), 5);
    expect_text(nginx_news(), "POST good.test /echo 200 HTTP/1.1\n");
}
