/* What the tests of requests from real clients share. */
#include "tests/e2e/requests.h"

void hide_certificate(void)
{
    setenv("AWS_CA_BUNDLE", getenv("SSL_CERT_FILE"), true);
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                                         "PIP_CERT", "NODE_EXTRA_CA_CERTS");
         *name; name++)
        unsetenv(*name);
}

void start_private_servers(void)
{
    start_servers();
    make_certificate();
    hide_certificate();
}

void expect_fetch(const char *options, const char *line)
{
    struct process *run = supervised(formatted(READ_GOOD " %s", options), "%s", line);

    expect_status(run, 0);
    expect_text(run->out, SERVED "\n");
    expect_record("op=request", "method=GET", "host=good.test", "verdict=allow", "status=200");
}

void expect_nothing_changed(void)
{
    for (const char *const *method = WORDS("POST", "PUT", "DELETE"); *method; method++)
        expect_lacks(servers_log(), formatted("request b'%s", *method));
}
