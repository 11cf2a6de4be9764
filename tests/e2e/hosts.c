/* The small internet that tests of host names run in. */
#include "tests/e2e/hosts.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tests/e2e/harness_internal.h"

/* The tests run from a copy, as a user who may be unable to read the checkout. */
#define EMBED(name, path)                                                                \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"" path "\"\n" \
            ".byte 0\n.popsection");                                                     \
    extern const char(name)[]

EMBED(servers_source, "tests/fixtures/servers.py");
EMBED(client_source, "tests/fixtures/client.py");
EMBED(fetch_source, "tests/fixtures/fetch.c");

#define RESOLVER "192.0.2.53"

static const char zone[] = "192.0.2.10 good.test neighbour.test\n"
                           "192.0.2.66 secret.test\n"
                           "192.0.2.11 dual.test\n"
                           "2001:db8::11 dual.test\n"
                           "2001:db8::6 six.test\n"
                           "192.0.2.12 edge.cdn.test\n"
                           "192.0.2.13 wild.test a.b.wild.test\n"
                           "127.0.0.1 loop.wild.test\n"
                           "169.254.7.7 link.wild.test\n"
                           "192.0.2.14 wiki.corp.test\n"
                           "203.0.113.9 far.test\n";

static struct process *resolver;

const char *backstage(const char *name)
{
    return formatted("%s/internet/%s", folders.root, name);
}

struct process *start_logged(const char *line, const char *log, const char *ready)
{
    int64_t deadline = milliseconds_now() + DEFAULT_SECONDS * 1000L;

    write_file(log, "");
    struct process *server = start(.line = formatted("exec %s >> %s 2>&1", line, log));
    while (!strstr(read_file(log), ready)) {
        if (milliseconds_now() > deadline)
            give_up("a server did not start:\n%s", read_file(log));
        usleep(2000);
    }
    return server;
}

void replace_system_file(const char *path, const char *text)
{
    const char *own = backstage(path + 1);
    bool mounted = exists(own);

    write_file(own, text);
    if (!mounted)
        must_succeed(mount(own, path, NULL, MS_BIND, NULL), "replace a system file");
}

/* An empty /run hides this machine's name services, and perhaps what resolv.conf links to. */
static void enter_mount_namespace(void)
{
    const char *settings = realpath("/etc/resolv.conf", NULL) ?: "";

    must_succeed(unshare(CLONE_NEWNS), "make a mount namespace");
    must_succeed(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make the mounts private");
    must_succeed(mount("tmpfs", "/run", "tmpfs", 0, "mode=755"), "mount an empty /run");
    if (text_after(settings, "/run/"))
        write_file(settings, "");
}

static void write_zone(const char *extra)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_add_text(&text, zone);
    buffer_add_text(&text, extra);
    for (int i = 0; i < 100; i++)
        buffer_add_text(&text,
                        formatted("192.0.2.%d many.test %s\n", 100 + i, i < 40 ? "some.test" : ""));
    write_file(backstage("zone"), buffer_text(&text));
}

static struct process *start_dnsmasq(const char *address)
{
    const char *line = formatted(
        "dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/#/ "
        "--log-queries --log-facility=- --bind-interfaces --listen-address=%s --addn-hosts=%s "
        "--edns-packet-max=1232 --cname=alias.test,middle.test --cname=middle.test,edge.cdn.test "
        "--txt-record=good.test,greetings",
        address, backstage("zone"));

    add_address(address);
    return start_logged(line, backstage(address), " names");
}

void enter_small_internet(void)
{
    /* Clients read the servers' certificate, which must be open to all to be open to a run. */
    must_succeed(chmod(folders.root, 0755), "open the test's folder");
    enter_mount_namespace();
    replace_system_file("/etc/resolv.conf", "nameserver " RESOLVER "\nsearch corp.test\n");
    replace_system_file("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"
                                      "192.0.2.20 pinned.test\n");
    replace_system_file("/etc/nsswitch.conf", "hosts: files dns\n");
    /* On the loopback device, the resolver's address brings all of 192.0.2.0/24 with it. */
    write_zone("");
    resolver = start_dnsmasq(RESOLVER);
    add_address("2001:db8::11");
    add_address("2001:db8::6");
    setenv("SITE", site(), true);
}

const char *start_resolver(const char *address)
{
    start_dnsmasq(address);
    return backstage(address);
}

const char *resolver_log(void)
{
    return read_file(backstage(RESOLVER));
}

void publish_names(const char *lines)
{
    size_t readings = count_occurrences(resolver_log(), " names");
    int64_t deadline = milliseconds_now() + DEFAULT_SECONDS * 1000L;

    write_zone(lines);
    must_succeed(kill(resolver->pid, SIGHUP), "signal dnsmasq");
    while (count_occurrences(resolver_log(), " names") == readings) {
        if (milliseconds_now() > deadline)
            give_up("dnsmasq did not read its names again");
        usleep(2000);
    }
}

const char *names_asked(void)
{
    return shell("sed -n 's/.*query\\[.*\\] \\(.*\\) from .*/\\1/p' %s | sort -u | paste -sd ' ' |"
                 "tr -d '\\n'",
                 backstage(RESOLVER))
        ->out;
}

const char *site(void)
{
    return backstage("site");
}

const char *servers_log(void)
{
    return read_file(backstage("servers.log"));
}

void start_servers(void)
{
    write_file(backstage("site/index.html"), SERVED "\n");
    write_file(backstage("servers.py"), servers_source);
    start_logged(formatted("python3 -IS %s %s servers.log", backstage("servers.py"), backstage("")),
                 backstage("servers.out"), "ready");
}

void make_certificate(void)
{
    const char *certificate = backstage("certificate.pem");

    prepare("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            "-addext subjectAltName=DNS:good.test,DNS:neighbour.test,DNS:dual.test,DNS:secret.test "
            "-keyout %s -out %s",
            backstage("key.pem"), certificate);
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                                         "PIP_CERT", "NODE_EXTRA_CA_CERTS");
         *name; name++)
        setenv(*name, certificate, true);
}

void start_ssh_server(void)
{
    const char *key = backstage("key");

    /* The ordinary user that tests run as has no login shell. */
    replace_system_file("/etc/passwd", formatted("tester:x:%u:%u::%s:/bin/sh\n"
                                                 "sshd:x:65533:65533::/run/sshd:/bin/false\n",
                                                 getuid(), getgid(), folders.home));
    prepare("mkdir /run/sshd && ssh-keygen -q -t ed25519 -N '' -f %1$s &&"
            "echo \"* $(cat %1$s.pub)\" > %1$s.known && mkdir -p ~/.local/lib && cp %1$s "
            "~/.local/lib/key",
            key);
    start_logged(formatted("/usr/sbin/sshd -D -e -f /dev/null -h %1$s -o PidFile=none "
                           "-o StrictModes=no -o AuthorizedKeysFile=%1$s.pub",
                           key),
                 backstage("sshd.log"), "listening on ::");
    /* ssh wants its key private, so the client's copy is where the default lets a run read. */
    setenv(
        "GIT_SSH_COMMAND",
        formatted("ssh -F none -i ~/.local/lib/key -o UserKnownHostsFile=%s.known -o BatchMode=yes "
                  "-o KexAlgorithms=curve25519-sha256",
                  key),
        true);
}

const char *start_proxy(void)
{
    const char *settings = backstage("proxy.conf");
    const char *log = backstage("proxy.log");

    write_file(settings, "Listen 127.0.0.1\nPort 3128\nLogLevel Info\n");
    start_logged(formatted("tinyproxy -d -c %s", settings), log, "Accepting connections");
    return log;
}

static const char *client_line(const char *statements)
{
    write_file("client.py", client_source);
    write_file("program.py", formatted("from client import *\n%s", statements));
    return "python3 -BS program.py";
}

static const char *output_of(const struct process *process)
{
    expect_status(process, 0);
    return process->out;
}

const char *client(const char *options, const char *statements)
{
    return output_of(supervised(options, "%s", client_line(statements)));
}

const char *native_client(const char *statements)
{
    return output_of(shell("%s", client_line(statements)));
}

void expect_only_good_host_reached(const char *line, int port)
{
    const char *rule = formatted(GOOD ":%d", port);
    struct process *denied = supervised(rule, "host=secret.test; %s", line);

    expect_true(denied->status != 0);
    expect_contains(denied->err, "--allow connect=secret.test");
    expect_record("op=dns", "host=secret.test", "verdict=deny");
    expect_no_record("op=connect", "addr=192.0.2.66");

    struct process *allowed = supervised(rule, "host=good.test; %s", line);
    expect_status(allowed, 0);
    expect_text(allowed->out, SERVED "\n");
    expect_lacks(allowed->err, "denied connect");
    expect_record("op=dns", "host=good.test", "type=A", "verdict=allow", "answers=192.0.2.10");
    expect_record("op=connect", "host=good.test", "addr=*192.0.2.10", formatted("port=%d", port),
                  "verdict=allow", "connected=true");
    expect_text(names_asked(), "good.test");
}
