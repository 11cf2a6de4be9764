/* Relayed connections do not use up the supervisor's descriptors. */
#include "tests/e2e/hosts.h"

ISOLATED_SUITE(hosts_many);

/* In the shell, this sets the hard limit too. */
static void limit_open_files(const char *how)
{
    write_script("~/limited",
                 formatted("#!/bin/sh\nulimit %s 1024; exec %s \"$@\"\n", how, native_wrapper()));
    wrap_sysgate(absolute("~/limited"));
}

#define LIMITS "import resource; print(*resource.getrlimit(resource.RLIMIT_NOFILE))\n"

/* Each has a thread, and all are open at once while each carries enough to be given pipes. */
static const char talk_on_500[] =
    "import threading\n"
    "together, good, data = threading.Barrier(500, timeout=30), [], bytes(70000)\n"
    "def use():\n"
    "    together.wait(); channel = socket.create_connection(('192.0.2.10', 7))\n"
    "    channel.sendall(data); together.wait(); open('/etc/passwd').close(); together.wait()\n"
    "    channel.shutdown(socket.SHUT_WR); good.append(read_all(channel) == data)\n"
    "addresses('good.test')\n"
    "threads = [threading.Thread(target=use) for _ in range(500)]\n"
    "for thread in threads: thread.start()\n"
    "for thread in threads: thread.join()\n"
    "print(sum(good))\n";

HOST_TEST_TWICE(hosts_many, five_hundred_work_under_a_hard_limit_of_1024)
{
    start_servers();
    limit_open_files("-n");

    expect_text(client(GOOD, formatted("%s%s", LIMITS, talk_on_500)), "1024 1024\n500\n");
    expect_number(count_records("op=transfer", "sent=70000", "received=70000", "!error"), 500);
}

HOST_TEST(hosts_many, the_command_keeps_its_soft_limit)
{
    start_servers();
    limit_open_files("-Sn");

    expect_text(client(GOOD, LIMITS), formatted("1024 %s", shell("ulimit -Hn")->out));
}

/* Port 9 never answers. */
HOST_TEST(hosts_many, beside_hundreds_that_are_under_way_a_name_is_still_judged)
{
    start_servers();
    limit_open_files("-n");

    expect_text(client(GOOD, "addresses('good.test')\n"
                             "waiting = [socket.socket() for _ in range(700)]\n"
                             "for each in waiting: each.setblocking(False)\n"
                             "print({each.connect_ex(('192.0.2.10', 9)) for each in waiting})\n"
                             "show(talk, 'good.test', 80, request('good.test'))\n"
                             "show(talk, 'good.test', 80, request('neighbour.test'))\n"),
                "{115}\n" SERVED "\nreset\n");
    expect_record("op=connect", "host=neighbour.test", "verdict=deny");
}

HOST_TEST_TWICE(hosts_many, five_hundred_threads_can_wait_to_connect)
{
    start_servers();
    limit_open_files("-n");

    expect_text(client(GOOD, "import struct, threading\n"
                             "addresses('good.test'); ends = []\n"
                             "def wait():\n"
                             "    channel = socket.socket()\n"
                             "    channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO,\n"
                             "                       struct.pack('ll', 2, 0))\n"
                             "    ends.append(channel.connect_ex(('192.0.2.10', 9)))\n"
                             "threads = [threading.Thread(target=wait) for _ in range(500)]\n"
                             "for thread in threads: thread.start()\n"
                             "for thread in threads: thread.join()\n"
                             "print(ends.count(errno.EINPROGRESS))\n"),
                "500\n");
}
