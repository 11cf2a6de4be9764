/* [deny under COMMAND] and [ask under COMMAND]: each kind, the records, and what must still work.
 */
#include <signal.h>
#include <sys/socket.h>

#include "tests/e2e/asking.h"
#include "tests/e2e/hosts.h"

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
    setenv("AGENT_VALUE", SECRET, true);
    write_script("~/bin/boss", "#!/bin/sh\neval \"$1\"\n");
    write_script("~/bin/deputy", "#!/bin/sh\neval \"$1\"\n");
    write_file("notes", "private\n");
    setenv("PATH", formatted("%s/bin:%s", folders.home, getenv("PATH")), true);
}

TestSuite(under_rules, .init = set_up, .fini = harness_tear_down);
TestSuite(root_under, .init = set_up, .fini = harness_tear_down);
ISOLATED_SUITE(under_hosts);

/* The options that put the text in force. */
static const char *rules(const char *text)
{
    write_file("~/under.ini", text);
    return "--allow 'exec=~/bin' -r ~/under.ini";
}

#define NO_NOTES rules("[deny under boss]\nread = notes\n")

Test(under_rules, the_program_and_its_forks_keep_what_its_commands_lose)
{
    struct process *run =
        supervised(NO_NOTES, "boss 'read a < notes; (read b < notes; echo $a $b); cat notes'; "
                             "cat notes");

    expect_text(run->out, "private private\nprivate\n");
    expect_contains(run->err, "add \"read = !notes\" to [deny under boss] in ");
    expect_number(count_records("path=./notes", "verdict=allow", "!under"), 3);
    expect_record("path=./notes", "verdict=deny", "exe=*/cat", "under=boss");
    expect_record("op=exit", "exe=*/cat", "exit=1", "under=boss");
}

Test(under_rules, every_kind_can_be_denied)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    const struct {
        const char *kind, *pattern, *line;
    } cases[] = {
        {"write", "made", "touch made"},
        {"delete", "gone", "touch gone; rm gone"},
        {"exec", "/usr/bin/id", "id"},
        {"command", "id -u", "id -g && id -u"},
        {"connect", server->address,
         formatted("call socket AF_INET SOCK_STREAM 0 , connect %%1 address:%s", server->address)},
        {"listen", "localhost",
         "call socket AF_INET SOCK_STREAM 0 , bind %1 address:127.0.0.1:0 , listen %1 1"},
        {"syscall", "uname", "call uname buffer"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *text = formatted("[allow]\nconnect = %s\n[deny under boss]\n%s = %s\n",
                                     server->address, cases[i].kind, cases[i].pattern);

        setenv("LINE", cases[i].line, true);
        expect_status(supervised(rules(text), "deputy 'sh -c \"$LINE\"'"), 0);
        expect_true(supervised(rules(text), "boss 'sh -c \"$LINE\"'")->status != 0);
        expect_record("verdict=deny", formatted("kind=%s", cases[i].kind), "rule=*under.ini:4",
                      "under=boss");
    }
}

Test(under_rules, what_the_program_execs_directly_is_held_too)
{
    const char *options = rules("[deny under boss]\ncommand = id -u\n    boss\n"
                                "exec = /usr/bin/uname\n    ~/bin/middle\n");

    write_script("~/bin/middle", "#!/bin/sh\necho ran\n");
    write_script("by-middle", formatted("#!%s/bin/middle\n", folders.home));
    write_script("by-uname", "#!/usr/bin/uname --version\n");
    for (const char *const *line = (const char *const[]){"id -u", "exec id -u", "uname",
                                                         "./by-middle", "./by-uname", NULL};
         *line; line++) {
        expect_status(supervised(options, "deputy '%s'", *line), 0);
        expect_status(supervised(options, "boss '%s'", *line), 126);
        expect_record("op=exec", "verdict=deny", "rule=*under.ini:*", "under=boss");
    }
    expect_text(supervised(options, "boss 'boss \"echo itself\"'")->out, "itself\n");
}

Test(under_rules, the_program_keeps_its_rights_after_an_exec_that_was_denied)
{
    const char *options = rules("[deny under bash]\nread = notes\nexec = /usr/bin/id\n");

    expect_text(supervised(options, "bash -O execfail -c 'exec id; read x < notes; echo $x'")->out,
                "private\n");
}

Test(under_rules, variables_go_and_the_rest_of_the_stack_stays_whole)
{
    const char *options = rules("[deny under boss]\nenv = *\n    !KEPT_*\n    !PATH\n");
    struct process *run = supervised(
        options, "KEPT_A=1 LOST=2 KEPT_B=3 boss 'env; agent-static show; sh -c \"MINE=4 env\"'");

    expect_lacks(run->out, "LOST");
    expect_lacks(run->out, SECRET);
    expect_number(count_occurrences(run->out, "KEPT_A=1\n"), 2);
    expect_number(count_occurrences(run->out, "KEPT_B=3\n"), 2);
    expect_contains(run->out, "variable: gone\nstack: clean\n");
    expect_contains(run->out, "MINE=4\n");
    expect_record("op=exec", "path=*/env", "withheld=*AGENT_VALUE*");
}

Test(under_rules, sections_nest)
{
    const char *options =
        rules("[deny under deputy]\nread = other\n[deny under boss]\nread = notes\n");

    write_file("other", "second\n");
    struct process *run = supervised(
        options, "boss 'cat other; deputy \"read a < other; echo \\$a; cat notes other\"'");
    expect_text(run->out, "second\nsecond\n");
    expect_record("path=./notes", "verdict=deny", "under=boss deputy");
    expect_record("path=./other", "verdict=deny", "under=boss deputy");
}

Test(under_rules, the_words_after_the_name_must_match_too)
{
    const char *options = rules("[deny under boss * {install,[i]}] ; a comment\nread = notes\n");

    expect_status(supervised(options, "boss 'cat notes' test"), 0);
    expect_status(supervised(options, "boss 'cat notes' i"), 1);
    expect_record("path=./notes", "under.0=boss ? {install,?i?}");
}

Test(under_rules, nothing_in_a_section_widens)
{
    const char *options =
        with(answering("allow", "run"),
             rules("[ask under boss]\nread = ~/outside\n"
                   "[deny under boss]\nread = !~/.ssh\n    notes\n"
                   "[default]\nread = deny\n[allow]\nread = notes\n[deny]\nread = !notes\n"));

    expect_text(supervised(options, "boss 'cat ~/outside/file ~/.ssh/id_ed25519 notes'")->out, "");
    expect_text(questions(), "");
}

Test(under_rules, an_ask_is_put_for_commands_alone)
{
    const char *options =
        with(answering("allow", "run"), rules("[ask under boss]\nread = notes\n"));

    expect_text(supervised(options, "cat notes; boss 'cat notes; cat notes'")->out,
                "private\nprivate\nprivate\n");
    expect_text(questions(), "read ./notes\n");
    expect_record("path=./notes", "answer=allow", "under=boss");
}

Test(under_rules, an_answer_to_a_section_lifts_no_mask)
{
    const char *options = with(answering("allow", "run"), rules("[ask under boss]\nread = .env\n"));

    write_file(".env", "API_TOKEN=" SECRET "\n");

    struct process *run = supervised(options, "boss 'cat .env'");
    expect_text(questions(), "read ./.env\n");
    expect_contains(run->out, "API_TOKEN");
    expect_lacks(run->out, SECRET);
    expect_text(supervised(rules("[deny under boss]\nread = .env\n"), "boss 'cat .env'")->out, "");
    expect_contains(supervised(rules("[deny under boss]\nread.keys = .\n"), "true")->err,
                    "holds for a whole run");
}

Test(under_rules, an_answer_given_above_does_not_flow_down)
{
    struct process *run = start_asking(rules("[ask]\nread = notes\n[deny under boss]\nread = x\n"),
                                       "cat notes; cat notes; boss 'cat notes'");

    question(1);
    reply(1, "allow", "run");
    question(2);
    reply(2, "deny", "once");
    expect_text(finish(run)->out, "private\nprivate\n");
}

Test(under_rules, a_command_can_use_the_nameless_files_that_it_has_open)
{
    struct process *run = supervised(
        NO_NOTES, "boss 'echo piped | cat /dev/stdin; "
                  "sh -c \"exec 3> gone; rm gone; echo removed >&3; cat /dev/fd/3\"; "
                  "call openat AT_FDCWD . O_RDWR+O_TMPFILE 0600 , dup3 %%1 50 0 , "
                  "linkat AT_FDCWD /proc/self/fd/50 AT_FDCWD named AT_SYMLINK_FOLLOW > /dev/null'");

    expect_text(run->out, "piped\nremoved\n");
    expect_true(exists("named"));
}

Test(under_rules, a_command_can_turn_its_own_pipe_round)
{
    expect_text(
        supervised(NO_NOTES, "boss 'bash -c \"exec 3<> <(:); echo round >&3; head -1 <&3\"'")->out,
        "round\n");
}

Test(under_rules, gdb_works_under_a_section)
{
    struct process *run =
        supervised(NO_NOTES, "boss 'gdb -q -nx -batch -iex \"set debuginfod enabled off\" -ex "
                             "starti -ex continue --args cat notes'");

    expect_contains(run->out, "exited with code 01");
    expect_record("path=./notes", "verdict=deny", "under=boss");
}

Test(root_under, a_command_of_another_user_is_labelled_and_loses_its_variable)
{
    const char *options = rules("[deny under boss]\nread = notes\nenv = AGENT_VALUE\n");

    require("root");
    wrap_sysgate(""); /* a wrapper may take away the right to change user */
    prepare("chmod -R a+rX %s", folders.root);

    struct process *run =
        supervised(options, "setpriv --reuid 65534 --regid 65534 --clear-groups "
                            "boss 'echo $AGENT_VALUE; printenv AGENT_VALUE; cat notes'");
    expect_text(run->out, SECRET "\n");
    expect_record("path=./notes", "verdict=deny", "under=boss");
}

Test(under_rules, equals_can_debug_signal_and_serve_each_other)
{
    setenv("LINE",
           formatted("call kill $AGENT %d , ptrace 0x4206 $AGENT 0 0 && "
                     "call process_vm_writev $AGENT longs:ab,2,c,1 2 longs:$ADDRESS,3 1 0 && "
                     "call process_vm_readv $AGENT longs:room,4 1 longs:$ADDRESS,4 1 0 && "
                     "dd if=/proc/$AGENT/mem bs=1 skip=$ADDRESS count=7 status=none && echo && "
                     "call socket AF_INET SOCK_STREAM 0 , connect %%1 address:127.0.0.1:$TCP , "
                     "shmat $SEGMENT 0 0 > /dev/null && strace -f -o /dev/null /bin/echo traced",
                     SIGURG),
           true);
    unsetenv("AGENT_VALUE");

    struct process *run = supervised(NO_NOTES, "boss 'agent fork \"$LINE\"'");
    expect_text(run->out, "0\n0\n3\n4\nabching\ntraced\nsignalled\n");
}

Test(under_rules, equals_can_take_a_descriptor)
{
    wrap_sysgate(""); /* a container's filter refuses the call to everyone */
    require("landlock");
    expect_status(supervised(NO_NOTES, "boss 'agent fork \"call pidfd_open \\$AGENT 0 , "
                                       "pidfd_getfd %%1 \\$MEMFD 0 , fchmod %%2 0600\"'"),
                  0);
}

Test(under_rules, the_program_can_end_its_commands_and_they_can_tell_that_it_lives)
{
    expect_status(supervised(NO_NOTES, "boss 'call kill $$ 0 || exit; mkfifo up; "
                                       "sh -c \"echo > up; exec sleep 60\" & read x < up; "
                                       "kill $!; wait $!'"),
                  128 + SIGTERM);
}

Test(under_rules, a_rule_opens_a_socket_of_the_program)
{
    expect_status(
        supervised(rules("[allow]\nconnect = localhost\n[deny under agent]\nread = notes\n"),
                   "agent fork 'call socket AF_INET SOCK_STREAM 0 , "
                   "connect %%1 address:127.0.0.1:$TCP'"),
        0);
}

Test(under_rules, a_command_can_reopen_the_terminal_that_it_was_given)
{
    struct process *run = supervised(rules("[deny under script]\nread = notes\n"),
                                     "script -qec 'echo one > /dev/stdout; "
                                     "echo two > $(tty) < /dev/null' /dev/null");

    expect_text(run->out, "one\r\ntwo\r\n");
    expect_record("path=/dev/pts/*", "verdict=allow", "under=script");
}

Test(under_rules, a_tracer_above_cannot_have_a_command_keep_its_rights)
{
    struct process *run = supervised(NO_NOTES, "strace -f -o /dev/null boss 'cat notes'");

    expect_text(run->out, "");
    expect_contains(run->err, "the caller has a tracer already");
}

Test(under_rules, a_scratch_folder_goes_by_the_name_that_programs_know)
{
    const char *options =
        rules("[rewrite]\npath = work -> :scratch\n[deny under boss]\nread = work/key\n");

    expect_status(supervised(options, "boss 'echo x > work/key; cat work/key'"), 1);
    expect_record("verdict=deny", "under=boss", "rule=*under.ini:4");
}

Test(under_rules, fast_reads_do_not_pass_a_section)
{
    struct process *run = shell("sysgate run --fast --base fast %s -- boss 'cat /etc/passwd'",
                                rules("[deny under boss]\nread = /etc/passwd\n"));

    expect_status(run, 1);
    expect_record("path=/etc/passwd", "verdict=deny");
}

Test(under_rules, observing_takes_nothing_away)
{
    struct process *run = shell("sysgate observe %s -- boss 'cat notes /proc/$$/comm; agent show'",
                                rules("[deny under boss]\nread = notes\nenv = AGENT_VALUE\n"));

    expect_contains(run->out, "private\nboss\nvariable: " SECRET);
    expect_record("path=./notes", "would=deny", "under=boss");
}

Test(under_rules, without_ptrace_the_run_does_not_start)
{
    setenv("LSAN_OPTIONS", "detect_leaks=0", true); /* that needs ptrace too */
    struct process *run = shell("outer no-ptrace sysgate run %s -- touch ran", NO_NOTES);

    expect_status(run, 125);
    expect_contains(run->err, "under.ini:1: cannot hold the rules under boss: they need ptrace");
    expect_true(!exists("ran"));
}

Test(under_rules, without_room_for_labels_the_run_does_not_start)
{
    expect_contains(shell("prlimit --locks=5 sysgate run %s -- true", NO_NOTES)->err, "ulimit -Hx");
    expect_status(shell("prlimit --locks=0: sysgate run %s -- boss 'cat notes'", NO_NOTES), 1);
}

Test(under_rules, a_run_without_sections_leaves_the_limit_alone)
{
    expect_text(supervised("", "prlimit --locks=7 prlimit --locks -o soft --noheadings --raw")->out,
                "7\n");
}

Test(under_rules, a_section_holds_in_a_file_that_is_not_trusted_and_lifts_nothing)
{
    write_file("sysgate.ini", "[deny under boss]\nread = notes\nenv = !AGENT_VALUE\n"
                              "[allow under boss]\nread = ~\n"
                              "[deny under ${AGENT_VALUE}]\nread = other\n");
    struct process *run = supervised(rules("[deny under boss]\nenv = AGENT_VALUE\n"),
                                     "cat notes; boss 'cat notes; printenv AGENT_VALUE'");

    expect_text(run->out, "private\n");
    expect_record("path=./notes", "verdict=deny", "rule=sysgate.ini:2");
    expect_lacks(sysgate("check", "--json")->out, SECRET);
}

Test(under_rules, explain_asks_from_under_a_command)
{
    const char *options = rules("[deny under npm {i,ci}]\nread = notes\n"
                                "[deny under boss]\nenv = EDITOR\n");

    expect_status(shell("sysgate explain %s read notes", options), 0);
    expect_status(shell("sysgate explain %s --under 'npm test' read notes", options), 0);
    expect_status(shell("sysgate explain %s --under 'npm {i,ci}' read notes", options), 1);
    expect_status(shell("sysgate explain %s --under 'npm i' --under boss env EDITOR", options), 1);

    struct process *run = shell("sysgate explain %s --under 'npm ci -q' read notes", options);
    expect_status(run, 1);
    expect_contains(run->out, "under.ini:2  [deny under npm {i,ci}] read = notes");
}

Test(under_rules, a_malformed_section_says_why)
{
    const char *const cases[][2] = {
        {"[allow under boss]", "only [deny] and [ask] do"},
        {"[limits under boss]", "only [deny] and [ask] do"},
        {"[deny under]", "'under' needs a command"},
        {"[deny undr boss]", "put 'under COMMAND' after that word"},
        {"[deny under boss", "lacks its closing ']'"},
        {"[deny under !boss]", "cannot be an exception"},
        {"[deny under /bin/boss]", "starts with the program's base name"},
        {"[deny under {a,b]", "{"},
        {"[deny under boss] read = x", "follows a section header"},
        {"[under boss]", "unknown section 'under'"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct process *run = supervised(rules(formatted("%s\nread = x\n", cases[i][0])), "true");

        expect_status(run, 125);
        expect_contains(run->err, "under.ini:1: ");
        expect_contains(run->err, cases[i][1]);
    }
    expect_contains(supervised(rules("[ask under boss]\nenv = A\n"), "true")->err, "cannot ask");
}

#define CONNECT "call socket AF_INET SOCK_STREAM 0 , connect %%1 address:192.0.2.10:7"

static void prepare_hosts(void)
{
    keep_ptrace();
    start_servers();
    write_script("~/bin/boss", "#!/bin/sh\neval \"$1\"\n");
}

HOST_TEST(under_hosts, a_name_that_was_looked_up_above_opens_no_address)
{
    const char *options = with(GOOD, rules("[deny under boss]\nread = notes\n"));

    prepare_hosts();
    expect_status(supervised(options, "getent hosts good.test && " CONNECT), 0);
    expect_status(supervised(options, "getent hosts good.test && ~/bin/boss '" CONNECT "'"), 1);
    expect_status(supervised(options, "~/bin/boss 'getent hosts good.test && " CONNECT "'"), 0);
}

HOST_TEST(under_hosts, a_denied_host_is_neither_looked_up_nor_reached_by_its_address)
{
    const char *options = rules("[allow]\nconnect = *\n[deny under boss]\nconnect = good.test\n");

    prepare_hosts();
    expect_status(supervised(options, "~/bin/boss 'getent hosts good.test'"), 2);
    expect_record("op=dns", "host=good.test", "verdict=deny", "under=boss");
    expect_status(supervised(options, "getent hosts good.test && ~/bin/boss '" CONNECT "'"), 1);
}

HOST_TEST(under_hosts, a_denied_host_is_not_reached_through_an_allowed_neighbour)
{
    const char *options = rules(
        "[allow]\nconnect = good.test\n neighbour.test\n[deny under boss]\nconnect = good.test\n");

    prepare_hosts();
    expect_text(supervised(options, "~/bin/boss 'curl -s neighbour.test; "
                                    "curl -s -H \"Host: good.test\" neighbour.test'")
                    ->out,
                SERVED "\n");
    expect_record("op=connect", "host=good.test", "verdict=deny", "under=boss");
}

HOST_TEST(under_hosts, a_denied_host_is_not_reached_through_its_rewrite)
{
    const char *options = rules("[rewrite]\nhost = api.test -> 127.0.0.1:8080\n"
                                "[deny under boss]\nconnect = api.test\n");

    prepare_hosts();
    expect_text(supervised(options, "curl -s api.test; ~/bin/boss 'curl -s api.test'")->out,
                SERVED "\n");
    expect_record("op=connect", "host=api.test", "verdict=deny", "under=boss");
}

HOST_TEST(under_hosts, the_name_server_cannot_be_asked_from_the_port_of_a_process_above)
{
    const char *options = rules("[allow]\nconnect = localhost\n good.test\n"
                                "[deny under boss]\nconnect = good.test\n");

    prepare_hosts();
    write_script(
        "ask", "#!/bin/sh\n"
               "port=$(awk '$2 ~ /^0100007F:/ { print substr($2, 10) }' /proc/net/udp | head -1)\n"
               "call socket AF_INET SOCK_DGRAM 0 , connect %1 address:127.0.0.1:$((0x$port))\n");
    expect_status(supervised(options, "getent hosts good.test && ./ask"), 0);
    expect_status(supervised(options, "getent hosts good.test && ~/bin/boss ./ask"), 1);
    expect_record("op=connect", "verdict=deny", "reason=*own name server*");
}

/* The command keeps a socket to the name server, until a process above asks from the same port. */
HOST_TEST(under_hosts, a_query_is_not_taken_for_that_of_a_process_above_on_the_same_port)
{
    const char *options = rules("[allow]\nconnect = good.test\nlisten = 127.0.0.0/8\n"
                                "[deny under boss]\nconnect = good.test\n");

    prepare_hosts();
    prepare("mkfifo ready go; printf "
            "'\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\4good\\4test\\0\\0\\1\\0\\1' > query");
    write_script("ask", "#!/bin/sh\nfrom=$1; shift\n"
                        "call socket AF_INET SOCK_DGRAM 0 , bind %1 address:$from:4000 , "
                        "connect %1 address:127.0.0.1:53 , \"$@\"\n");
    write_script("both", "#!/bin/sh\n"
                         "$1 './ask 127.0.0.2 openat AT_FDCWD ready O_WRONLY , "
                         "openat AT_FDCWD go O_RDONLY , openat AT_FDCWD query O_RDONLY , "
                         "read %6 buffer 99 , write %1 buffer %7' &\n"
                         ": < ready; ./ask 127.0.0.3 getpid; : > go; wait $!\n");
    expect_status(supervised(options, "./both 'sh -c'"), 0);
    expect_record("op=dns", "host=good.test", "verdict=allow");
    expect_status(supervised(options, "./both ~/bin/boss"), 0);
    expect_no_record("op=dns", "host=good.test", "verdict=allow");
}
