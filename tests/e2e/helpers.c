/* Helpers hold nothing worth taking, and a run fails closed without them. */
#include <signal.h>
#include <sodium.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/e2e/evidence.h"
#include "tests/e2e/hosts.h"

/* In a namespace of its own an ordinary user's test may look into a process that is not dumpable.
 */
ISOLATED_SUITE(helpers);
ISOLATED_SUITE(slow_helpers);

enum {
    SEED_OFFSET = 16,
    SEED_SIZE = 32,
};

#define DIED "the network helper failed: it died of signal 9"
#define PAUSE "print('ready', flush=True); input()\n"

/* Starts the statements, as client() would run them, and waits until they reach PAUSE. */
static struct process *start_client(const char *options, const char *statements)
{
    native_client("");
    write_file("program.py", formatted("from client import *\n%s", statements));

    struct process *run =
        start(.line = formatted("exec sysgate run %s -- python3 -BS program.py", options));
    wait_for_output(run, "ready");
    return run;
}

static struct process *resume(struct process *run)
{
    type_text(run, "\n");
    return finish(run);
}

/* The pids of the run's helpers whose names match, a line each. */
static const char *helpers_of(const struct process *run, const char *pattern)
{
    return shell("ps -o pid=,comm= --ppid %d | "
                 "awk '$2 ~ /%s/ && $2 != \"sysgate-keeper\" { print $1 }'",
                 run->pid, pattern)
        ->out;
}

static size_t count_helpers(const struct process *run, const char *pattern)
{
    return count_occurrences(helpers_of(run, pattern), "\n");
}

static void signal_network_helpers(const struct process *run, int signal)
{
    for (char *rest = (char *)helpers_of(run, "sysgate-net"); *rest; rest++)
        expect_number(kill((pid_t)strtol(rest, &rest, 10), signal), 0);
}

static long status_number(pid_t pid, const char *key)
{
    const char *line = strstr(read_file(formatted("/proc/%d/status", pid)), key);

    expect_true(line != NULL);
    return strtol(line + strlen(key), NULL, 10);
}

/* A line for each, such as "0 socket:[123]".
 * Given the supervisor's list, it leaves out a pipe that is not there: libunwind makes one. */
static const char *descriptors_of(pid_t pid, const char *supervisors)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    const char *list = "";

    for (long fd = 0, size = status_number(pid, "FDSize:"); fd < size; fd++) {
        AUTO_CLOSE int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
        char target[256] = "";

        if (copy < 0 ||
            readlink(formatted("/proc/self/fd/%d", copy), target, sizeof target - 1) < 0)
            continue;
        if (!supervisors || !text_after(target, "pipe:") || strstr(supervisors, target))
            list = formatted("%s%ld %s\n", list, fd, target);
    }
    return list;
}

HOST_TEST(helpers, each_is_confined_and_holds_only_its_channel_and_no_secret)
{
    unsigned char der[SEED_OFFSET + SEED_SIZE];

    start_servers();
    prepare("sysgate keygen ~/key && git init -q");
    const char *key = strchr(read_file("~/key"), '\n') + 1;
    expect_number(sodium_base642bin(der, sizeof der, key, strcspn(key, "\n"), NULL, NULL, NULL,
                                    sodium_base64_VARIANT_ORIGINAL),
                  0);
    setenv("DEPLOY_TOKEN", SECRET, true);
    struct process *run = start_client(GOOD " --sign ~/key --stacks --redact 7< ~/outside/file",
                                       "assert 'DEPLOY_TOKEN' not in os.environ\n"
                                       "held = connect('good.test', 7)\n"
                                       "talk('good.test', 80, request('good.test'))\n"
                                       "os.system('git config user.name a')\n" PAUSE);

    const char *supervisors = descriptors_of(run->pid, NULL);
    expect_contains(supervisors, "outside/file");
    expect_number(count_helpers(run, "."), 5);
    expect_number(count_helpers(run, "sysgate-net"), 2);
    expect_number(count_helpers(run, "sysgate-reader"), 1);
    expect_number(count_helpers(run, "sysgate-unwind"), 1);
    expect_true(memory_holds(run->pid, der + SEED_OFFSET, SEED_SIZE));
    for (char *rest = (char *)helpers_of(run, "."); *rest; rest++) {
        pid_t pid = (pid_t)strtol(rest, &rest, 10);
        const char *held = descriptors_of(pid, supervisors);

        expect_number(status_number(pid, "Seccomp_filters:"),
                      status_number(run->pid, "Seccomp_filters:") + 1);
        expect_number(status_number(pid, "NoNewPrivs:"), 1);
        expect_contains(held, "0 socket:");
        expect_text(strchr(held, '\n'), "\n");
        expect_true(memory_holds(pid, "sysgate-", strlen("sysgate-")));
        expect_true(!memory_holds(pid, SECRET, strlen(SECRET)));
        expect_true(!memory_holds(pid, der + SEED_OFFSET, SEED_SIZE));
    }
    expect_status(resume(run), 0);
}

HOST_TEST(helpers, the_networks_is_not_started_for_a_connection_that_is_not_read)
{
    start_servers();
    struct process *run = start_client("--allow connect=192.0.2.10",
                                       "talk('192.0.2.10', 80, request('good.test'))\n" PAUSE);

    expect_number(count_helpers(run, "sysgate-net"), 0);
    expect_status(resume(run), 0);
}

HOST_TEST(helpers, a_look_up_fails_with_the_cause_when_either_is_killed)
{
    struct process *run =
        start_client(GOOD " --allow connect=dual.test",
                     "exchange_udp(query('good.test'))\n" PAUSE
                     "for _ in range(3): print(describe(exchange_udp(query('dual.test'))))\n");

    signal_network_helpers(run, SIGKILL);
    expect_text(resume(run)->out, "ready\nSERVFAIL 0\nSERVFAIL 0\nNOERROR 1\n");
    expect_number(count_occurrences(run->err, DIED), 2);
    /* The first was never read. The second went out, and its answer was never read. */
    expect_record("op=dns", "!host", "verdict=deny", "error=EIO", "reason=" DIED);
    expect_record("op=dns", "host=dual.test", "verdict=allow", "error=EIO", "answers=");
    expect_record("op=dns", "host=dual.test", "verdict=deny", "rcode=SERVFAIL", "reason=" DIED);
    expect_number(count_occurrences(resolver_log(), "query[A] dual.test"), 2);
}

static void expect_first_bytes_held_back(int signal, const char *cause)
{
    start_servers();
    struct process *run = start_client(
        GOOD, "held = connect('good.test', 80)\n"
              "held.sendall(request('good.test', last=False)); held.recv(1)\n" PAUSE
              "show(talk, '192.0.2.10', 80, request('good.test', '/unread'))\n"
              "held.sendall(request('good.test')); print(read_all(held).count(b'served'))\n"
              "show(talk, '192.0.2.10', 80, request('good.test'))\n");

    signal_network_helpers(run, signal);
    expect_text(resume(run)->out, "ready\nreset\n2\n" SERVED "\n");
    expect_contains(run->err, cause);
    expect_record("op=connect", "host=good.test", "verdict=deny", formatted("reason=%s", cause));
    expect_lacks(servers_log(), "unread");
}

HOST_TEST(helpers, first_bytes_that_a_killed_one_cannot_read_never_go_out)
{
    expect_first_bytes_held_back(SIGKILL, DIED);
}

HOST_TEST(slow_helpers, first_bytes_that_a_stopped_one_does_not_read_never_go_out)
{
    expect_first_bytes_held_back(SIGSTOP, "the network helper failed: it stopped answering");
}

HOST_TEST(helpers, no_tunnel_opens_when_the_proxys_reply_cannot_be_read)
{
    start_proxy();
    start_servers();
    setenv("https_proxy", "http://127.0.0.1:3128", true);
    struct process *run = start_client(
        GOOD, "def tunnel():\n"
              "    with connect('127.0.0.1', 3128) as channel:\n"
              "        channel.sendall(request('good.test:7', 'good.test:7', method='CONNECT'))\n"
              "        return channel.recv(999).split()[1].decode()\n"
              "show(tunnel)\n" PAUSE "for _ in range(3): show(tunnel)\n");

    signal_network_helpers(run, SIGKILL);
    expect_text(resume(run)->out, "200\nready\nreset\nreset\n200\n");
    expect_number(count_records("op=connect", "verdict=deny", "reason=" DIED), 2);
}
