/*
 * A network namespace for each test of an isolated suite, or a mount namespace for a mounting one.
 *
 * An ordinary user needs a user namespace for that, which only a process with one thread can make,
 * and Criterion has started a thread by the time a test is set up. So the runner announces such a
 * suite in the environment, and each of its tests moves as its process is loaded.
 */
#include "tests/e2e/harness_internal.h"

#include <arpa/inet.h>
#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <fcntl.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/file.h"

#define ANNOUNCEMENT "SYSGATE_TEST_ISOLATED"

static int isolation = -EINVAL;

ReportHook(PRE_SUITE)(struct criterion_suite_set *set)
{
    if (set->suite.data && set->suite.data->init == harness_set_up_isolated)
        setenv(ANNOUNCEMENT, "network", true);
    else if (set->suite.data && set->suite.data->init == harness_set_up_mounting)
        setenv(ANNOUNCEMENT, "mounts", true);
    else
        unsetenv(ANNOUNCEMENT);
}

static int write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CLOEXEC));

    return fd < 0 ? fd : file_write_all(fd, text, strlen(text));
}

static int enter_namespace(int kind)
{
    const char *user = formatted("%1$u %1$u 1", getuid());
    const char *group = formatted("%1$u %1$u 1", getgid());

    if (unshare(kind) == 0)
        return 0;
    return or_errno(unshare(CLONE_NEWUSER | kind))
               ?: write_setting("/proc/self/setgroups", "deny")
               ?: write_setting("/proc/self/uid_map", user)
               ?: write_setting("/proc/self/gid_map", group);
}

__attribute__((constructor)) static void isolate_if_announced(void)
{
    const char *wanted = getenv(ANNOUNCEMENT);

    if (wanted)
        isolation = enter_namespace(strcmp(wanted, "mounts") == 0 ? CLONE_NEWNS : CLONE_NEWNET);
}

void require_namespace(void)
{
    if (isolation < 0)
        give_up("this test has no namespace of its own: %s", strerror(-isolation));
}

static void configure(int family, unsigned long request, void *argument)
{
    require_namespace();

    AUTO_CLOSE int fd = must_succeed(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
    must_succeed(ioctl(fd, request, argument), "configure the loopback device");
}

void harness_set_up_isolated(void)
{
    configure(AF_INET, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP});
    /* Firejail makes the setting read-only, and root has the ports without it. */
    int result = write_setting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    if (getuid() != 0)
        must_succeed(result, "open the low ports to every user");
    harness_set_up();
}

/* A new IPv6 address is tentative until the kernel has got round to it. */
static void wait_until_usable(struct in6_addr address)
{
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_addr = address};
    AUTO_CLOSE int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int64_t deadline = deadline_in(DEFAULT_SECONDS);

    while (bind(fd, (struct sockaddr *)&ipv6, sizeof(ipv6)) < 0) {
        if (milliseconds_now() > deadline)
            give_up("cannot use a new address: %s", strerror(errno));
        usleep(1000);
    }
}

void add_address(const char *address)
{
    static unsigned aliases;
    struct in6_ifreq ipv6 = {.ifr6_prefixlen = 128, .ifr6_ifindex = (int)if_nametoindex("lo")};
    struct sockaddr_in ipv4 = {.sin_family = AF_INET};
    struct ifreq alias = {0};

    if (inet_pton(AF_INET6, address, &ipv6.ifr6_addr) == 1) {
        configure(AF_INET6, SIOCSIFADDR, &ipv6);
        wait_until_usable(ipv6.ifr6_addr);
        return;
    }
    if (inet_pton(AF_INET, address, &ipv4.sin_addr) != 1)
        give_up("%s is not an address", address);
    snprintf(alias.ifr_name, sizeof(alias.ifr_name), "lo:%u", aliases++);
    memcpy(&alias.ifr_addr, &ipv4, sizeof(ipv4));
    configure(AF_INET, SIOCSIFADDR, &alias);
}
