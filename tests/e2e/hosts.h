/*
 * A small internet for each test, inside network and mount namespaces of its own. It has its own
 * /etc/resolv.conf, /etc/hosts and /run, and a dnsmasq at 192.0.2.53 with no upstream, which knows:
 *
 *     good.test, neighbour.test   192.0.2.10, like two customers of one CDN
 *     secret.test                 192.0.2.66; no test allows it
 *     dual.test, six.test         192.0.2.11 and 2001:db8::11; 2001:db8::6 alone
 *     alias.test                  a CNAME for middle.test, and that for edge.cdn.test, 192.0.2.12
 *     wild.test, a.b.wild.test    192.0.2.13
 *     loop.wild.test              127.0.0.1
 *     link.wild.test              169.254.7.7
 *     wiki.corp.test              192.0.2.14; corp.test is the search domain
 *     some.test, many.test        40 addresses, which need EDNS, and 100, which need TCP
 *     far.test                    203.0.113.9, to which there is no route
 *
 * /etc/hosts has pinned.test, 192.0.2.20.
 */
#pragma once

#include "tests/e2e/harness.h"

/* A test, of an ISOLATED_SUITE, that starts in that internet. */
#define HOST_TEST(suite, name)  \
    static void name(void);     \
    Test(suite, name)           \
    {                           \
        enter_small_internet(); \
        name();                 \
    }                           \
    static void name(void)

/* The same, and a second test that repeats it where pidfd_getfd is refused. */
#define HOST_TEST_TWICE(suite, name)  \
    static void name(void);           \
    Test(suite, name##_in_docker)     \
    {                                 \
        enter_small_internet();       \
        wrap_sysgate("outer docker"); \
        name();                       \
    }                                 \
    HOST_TEST(suite, name)

#define GOOD "--allow connect=good.test"

void enter_small_internet(void);
/* Puts a file of the test's own, with this text, in the place of a system file. */
void replace_system_file(const char *path, const char *text);

/* A path for the servers' files, which are outside the workspace. */
const char *backstage(const char *name);
/* Starts a server, and waits until it has written `ready` to its log. */
struct process *start_logged(const char *line, const char *log, const char *ready);

/* Starts another dnsmasq with the same names. Returns the path of its log. */
const char *start_resolver(const char *address);
/* From now on the first dnsmasq also answers with these lines, in the form of /etc/hosts. */
void publish_names(const char *lines);
/* The names that the first dnsmasq has been asked about: each once, sorted, with spaces between. */
const char *names_asked(void);
const char *resolver_log(void);

/*
 * Starts these on every address: HTTP on ports 80 and 8080, where "/" is SERVED; TLS on 443 and
 * 8443 once make_certificate() has run; an echo on 7; a banner and then an echo on 25; and on 9 a
 * port that never answers. 192.0.2.10 also echoes datagrams on 7 and 443.
 */
void start_servers(void);
/* Makes the servers' certificate, and points clients at it through the environment. */
void make_certificate(void);
/* A line for each request, Host, server name, echo and datagram that has reached them. */
const char *servers_log(void);
/* The folder that is served, which is also $SITE. */
const char *site(void);
/* Starts sshd on port 22, and sets GIT_SSH_COMMAND to a client that it lets in. */
void start_ssh_server(void);
/* Starts tinyproxy at 127.0.0.1:3128. Returns the path of its log. */
const char *start_proxy(void);

/* Runs Python statements, with the names of tests/fixtures/client.py, and returns their output. */
const char *client(const char *options, const char *statements);
const char *native_client(const char *statements);

/* The text of tests/fixtures/fetch.c. */
extern const char fetch_source[];

/*
 * The shell line prints SERVED when $host is good.test, which a rule allows on that port. When it
 * is secret.test the line fails, and the resolver never hears of that name.
 */
void expect_only_good_host_reached(const char *line, int port);
