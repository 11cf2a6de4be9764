/* A server on every address, at a port that the kernel chose, works and is for loopback alone. */
#include <arpa/inet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "tests/e2e/native.h"

ISOLATED_SUITE(net_local_servers);

#define OUTER_ADDRESS "192.0.2.1"

/* What comes to this address counts as having come through a device other than loopback. */
static void add_device(void)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = inet_addr(OUTER_ADDRESS)};
    struct ifreq device = {.ifr_name = "outer"};

    memcpy(&device.ifr_addr, &address, sizeof address);
    expect_number(ioctl(fd, SIOCBRADDBR, device.ifr_name), 0);
    expect_number(ioctl(fd, SIOCSIFADDR, &device), 0);
    device.ifr_flags = IFF_UP;
    expect_number(ioctl(fd, SIOCSIFFLAGS, &device), 0);
}

/* `listens` is Python that leaves a server in `s`. Returns the addresses that reach it. */
static const char *reach(const char *options, const char *listens)
{
    write_file("server.py", formatted("from socket import *\n%s\n"
                                      "print(s.getsockname()[1], 'ready', flush=True); input()\n",
                                      listens));
    struct process *run =
        start(.line = formatted("exec sysgate run %s -- python3 -S server.py", options));

    wait_for_output(run, "ready");
    const char *reached =
        shell("for to in 127.0.0.1 " OUTER_ADDRESS "; do call socket AF_INET SOCK_STREAM 0 , "
              "connect %%1 address:$to:%ld > /dev/null && echo $to; done",
              strtol(run->out, NULL, 10))
            ->out;
    type_text(run, "\n");
    expect_status(finish(run), 0);
    return reached;
}

Test(net_local_servers, each_way_to_get_a_free_port_is_reached_from_loopback_only)
{
    add_device();
    for (const char *const *way =
             WORDS("s = create_server(('', 0))", "s = socket(); s.listen()",
                   "s = create_server(('::', 0), family=AF_INET6, dualstack_ipv6=True)",
                   "s = create_server(('', 0)); at = s.getsockname(); s.close()\n"
                   "s = create_server(at)",
                   "s = create_server(('', 0)); s.shutdown(SHUT_RDWR); s.listen()");
         *way; way++) {
        expect_text(reach("", *way), "127.0.0.1\n");
        expect_record("op=listen", "verdict=allow", "rule=sysgate:loopback");
    }
    expect_text(reach("--allow listen=0.0.0.0", "s = create_server(('', 0))"),
                "127.0.0.1\n" OUTER_ADDRESS "\n");
}

Test(net_local_servers, the_run_cannot_set_the_socket_free)
{
    add_device();
    expect_text(reach("", "s = create_server(('', 0))\n"
                          "for device in b'', b'outer':\n"
                          "    try: s.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, device); exit(1)\n"
                          "    except PermissionError: pass"),
                "127.0.0.1\n");

    struct process *run = supervised("", "%s",
                                     python("from socket import *\ns = socket()\n"
                                            "s.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'outer')\n"
                                            "s.listen()\n"));
    expect_contains(run->err, "sysgate: denied listen");
}

Test(net_local_servers, a_test_calls_its_own_server_and_the_user_is_told_once)
{
    struct process *run = supervised("", "%s",
                                     python("from socket import *\nfor _ in 1, 2:\n"
                                            "    s = create_server(('', 0))\n"
                                            "    create_connection(s.getsockname())\n"));

    expect_status(run, 0);
    expect_lacks(run->err, "sysgate: denied");
    expect_number(count_occurrences(run->err, "from this machine only"), 1);
    expect_status(sysgate("check", "--replay", "last"), 0);
    expect_status(sysgate("explain", "listen", "0.0.0.0:0"), 0);
}

Test(net_local_servers, a_port_of_the_programs_choice_and_a_rule_still_count)
{
    const char *call = "call socket AF_INET SOCK_STREAM 0 , bind %1 address:0.0.0.0";

    expect_contains(supervised("", "%s:40000", call)->err, "denied listen 0.0.0.0:40000");
    for (const char *const *rule =
             WORDS("--ask 'listen=*'", "--deny listen=localhost", "--deny listen=0.0.0.0");
         *rule; rule++)
        expect_contains(supervised(*rule, "%s:0 , listen %%1 1", call)->out, "EACCES");
}
