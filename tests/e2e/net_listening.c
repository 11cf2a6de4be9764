/* A socket takes no connection until the address that it really listens on has been permitted. */
#include <sys/socket.h>

#include "tests/e2e/asking.h"

ISOLATED_SUITE(net_listening);

#define ASK "--ask 'listen=*'"

Test(net_listening, a_connected_socket_is_not_judged_by_its_connections_address)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    struct process *run =
        supervised(with(answering("allow", "run"), ASK " --allow connect=localhost"),
                   "call socket AF_INET SOCK_STREAM 0 , connect %%1 address:%s , listen %%1 1",
                   server->address);

    expect_text(run->out, "3\n0\nEINVAL\n");
    expect_text(questions(), "");
}

/* Once it has been shut down, a socket goes on reporting the port that it gave up. */
Test(net_listening, listening_again_is_one_question_about_the_new_port)
{
    struct process *run = supervised(with(answering("allow", "once"), ASK),
                                     "python3 -Sc \"import socket; s = socket.socket()\n"
                                     "for _ in 1, 2:\n"
                                     "    s.listen(); print('listen %%s:%%d' %% s.getsockname())\n"
                                     "    s.shutdown(socket.SHUT_RDWR)\"");

    expect_status(run, 0);
    expect_text(questions(), run->out);
}

/* A connection that fails takes away a port that the kernel chose, and the socket can be bound
 * anew. */
Test(net_listening, a_socket_that_is_moved_while_its_question_waits_never_listens)
{
    write_file("move.py", "import socket, threading\n"
                          "s = socket.socket()\n"
                          "s.bind(('127.0.0.1', 0))\n"
                          "threading.Thread(target=s.listen).start()\n"
                          "input()\n"
                          "s.connect_ex(('127.0.0.1', 9))\n"
                          "s.bind(('0.0.0.0', 0))\n"
                          "print('moved', flush=True)\n");
    struct process *run = start_asking(ASK " --allow connect=localhost", "python3 -S move.py");

    expect_json(question(1), "subject=127.0.0.1*");
    type_text(run, "\n");
    wait_for_output(run, "moved");
    reply(1, "allow", "once");

    expect_contains(finish(run)->err, "PermissionError");
    expect_record("op=listen", "verdict=deny", "answer=allow", "reason=*changed*");
}

/* One thread moves the socket between a permitted address and every address, and one listens. */
Test(net_listening, a_socket_that_is_moved_all_the_time_never_listens_elsewhere)
{
    write_file("race.py", "import socket, threading\n"
                          "def move():\n"
                          "    while not done:\n"
                          "        try: s.bind(('0.0.0.0', 0))\n"
                          "        except OSError: pass\n"
                          "s, done, listened = socket.socket(), False, 0\n"
                          "mover = threading.Thread(target=move); mover.start()\n"
                          "for _ in range(1000):\n"
                          "    fresh = socket.socket()\n"
                          "    fresh.setsockopt(socket.IPPROTO_IP, 24, 1)\n"
                          "    fresh.bind(('127.0.0.1', 0))\n"
                          "    s = fresh\n"
                          "    try: s.listen()\n"
                          "    except OSError: continue\n"
                          "    listened += 1\n"
                          "    assert s.getsockname()[0] == '127.0.0.1'\n"
                          "done = True; mover.join(); print(listened)\n");
    struct process *run = supervised("--deny listen=0.0.0.0", "python3 -S race.py");

    expect_status(run, 0);
    expect_true(strtol(run->out, NULL, 10) > 0);
    expect_no_record("op=listen", "addr=0.0.0.0", "verdict=allow");
}

Test(net_listening, a_second_listen_cannot_bring_a_port_that_was_not_permitted)
{
    struct process *run = supervised("--allow listen=0.0.0.0:3000",
                                     "call socket AF_INET SOCK_STREAM 0 , bind %%1 "
                                     "address:0.0.0.0:3000 , listen %%1 1 , listen %%1 9");

    expect_text(run->out, "3\n0\n0\n0\n");
    expect_number(count_records("op=listen", "reason=*listens already*"), 1);
}
