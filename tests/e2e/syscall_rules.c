/* Rules on system calls. */
#include "base/array.h"
#include "preload/ring.h"
#include "tests/e2e/harness.h"

SUITE(syscall_rules);

#define ONLY_BASIC "--default syscall=deny --allow syscall=@basic"

Test(syscall_rules, a_denied_call_fails_and_is_recorded_once_for_each_process)
{
    struct process *run = supervised("--deny syscall=uname", "uname; uname");

    expect_status(run, 1);
    expect_number(count_occurrences(run->err, "denied syscall uname (flags:1) for uname; a \"!\" "
                                              "makes an exception to that rule; to permit "
                                              "it: --deny 'syscall=!uname'"),
                  1);
    expect_number(
        count_records("op=syscall", "name=uname", "verdict=deny", "rule=flags:1", "error=EPERM"),
        2);
    supervised("--deny syscall=chdir", "cd /; cd /; cd /");
    expect_number(count_records("name=chdir"), 1);
    expect_status(supervised("--deny syscall=uname --deny 'syscall=!uname'", "uname"), 0);
}

Test(syscall_rules, a_call_that_the_table_traps_is_not_performed)
{
    expect_text(supervised("--deny 'syscall=mkdir*'", "call mkdirat AT_FDCWD a 0755")->out,
                "EPERM\n");
    expect_true(!exists("a"));
    expect_no_record("op=mkdir");
}

Test(syscall_rules, the_fast_lane_is_no_way_round)
{
    prepare("cp $(command -v call-static) .");
    const char *line =
        formatted("./call-static openat AT_FDCWD /usr/bin/env O_NOFOLLOW %d", FAST_MODE);

    expect_status(shell("sysgate run --base fast --fast -- %s", line), 0);
    expect_text(shell("sysgate run --base fast --fast --deny syscall=openat -- %s", line)->out,
                "EPERM\n");
}

Test(syscall_rules, a_call_with_a_fallback_seems_not_to_exist)
{
    expect_text(supervised("--deny syscall=statx", "call statx 0 0 0 0 0; stat -c %%n /")->out,
                "ENOSYS\n/\n");
    expect_record("name=statx", "error=ENOSYS", "rule=flags:1");
}

Test(syscall_rules, the_table_keeps_its_own_refusals)
{
    wrap_sysgate(""); /* an outer filter would give its own answer */
    expect_text(supervised(ONLY_BASIC, "call clone3 0 0; call io_uring_setup 0 0")->out,
                "ENOSYS\nENOSYS\n");
    expect_record("name=io_uring_setup", "rule=sysgate:refused");
}

Test(syscall_rules, basic_is_enough_for_sh_python_and_node)
{
    write_file("a.py", "import subprocess, threading\nthreading.Thread(target=int).start()\n"
                       "subprocess.run(['echo', 'python'])\n");
    write_file("a.js", "require('fs').promises.readFile('a.js').then(() =>\n"
                       "  console.log('%s', require('child_process').execSync('printf node')))\n");

    expect_text(supervised(ONLY_BASIC, "echo sh | cat; python3 a.py; node a.js")->out,
                "sh\npython\nnode\n");
    expect_no_record("op=syscall", "rule=flags:*");
}

Test(syscall_rules, the_manuals_example)
{
    write_file("rules.ini", "[default]\nsyscall = deny\n\n[allow]\nsyscall = @basic\n"
                            "syscall = @network\n\n[deny]\nsyscall = {bind,listen}\n");

    expect_status(supervised("-r rules.ini", "call socket AF_UNIX SOCK_STREAM 0"), 0);
    expect_text(supervised("-r rules.ini", "call listen 0 0; call sync")->out, "EPERM\nEPERM\n");
    expect_text(supervised(ONLY_BASIC, "call socket AF_UNIX SOCK_STREAM 0")->out, "EPERM\n");
}

Test(syscall_rules, an_allow_never_skips_the_path_rules)
{
    expect_lacks(supervised("--allow syscall=openat", "cat ~/.ssh/id_ed25519")->out, SECRET);
    expect_record("path=~/.ssh/id_ed25519", "verdict=deny", "error=EACCES");
}

static void expect_start_and_exit(void)
{
    write_file("main.c", "#include <sys/syscall.h>\n#include <unistd.h>\n"
                         "void _start(void) { syscall(SYS_exit_group, 7); }\n");
    prepare("test -e a.out || gcc -static -nostartfiles -fno-stack-protector main.c");

    expect_status(shell("sysgate run --default syscall=deny -- ./a.out"), 7);
    expect_status(shell("sysgate run --deny 'syscall=*' -- ./a.out"), 7);
    expect_contains(shell("sysgate run --default syscall=deny -- absent")->err, "not found");
    expect_contains(supervised("--deny syscall=execve", "echo started; /bin/true")->out, "started");
    expect_record("name=execve", "verdict=deny");
}

Test(syscall_rules, a_command_starts_and_exits_with_every_call_denied)
{
    expect_start_and_exit();
    wrap_sysgate("outer docker");
    expect_start_and_exit();
    wrap_sysgate("outer no-ptrace");
    expect_start_and_exit();
}

Test(syscall_rules, what_sysgate_has_a_caller_do_works_and_opens_nothing)
{
    wrap_sysgate("outer docker");
    struct process *run = supervised("--deny syscall=sendmsg",
                                     "call socket AF_UNIX SOCK_STREAM 0 , bind %%1 address:unix:s;"
                                     "call sendmsg 1023 buffer 0");

    expect_true(exists("s"));
    expect_contains(run->out, "\n0\nEPERM\n");
}

Test(syscall_rules, observe_records_what_would_be_denied)
{
    expect_status(shell("sysgate observe --default syscall=deny -- sh -c 'uname && mkdir a'"), 0);
    expect_number(count_records("name=uname", "verdict=allow", "would=deny"), 1);
    expect_record("op=mkdir", "path=./a");
    expect_contains(shell("sysgate observe --deny 'syscall=*' -- call chroot 0")->out, "EPERM");
}

Test(syscall_rules, explain_knows_calls_and_groups)
{
    static const char *const groups[] = {"@basic",    "@network",   "@ipc",
                                         "@identity", "@resources", "@debug"};

    for (size_t i = 0; i < COUNT_OF(groups); i++)
        expect_json(sysgate("explain", "--json", "syscall", groups[i])->out, "verdict=allow",
                    "calls=?*");
    expect_json(shell("sysgate explain --json --deny syscall=@debug syscall ptrace")->out,
                "verdict=deny", "rule=flags:1", "group=@debug");
    expect_json(shell("sysgate explain --json syscall mount")->out, "rule=sysgate:refused");
    expect_status(shell("sysgate explain --default syscall=deny syscall rt_sigreturn"), 0);
    expect_status(shell("sysgate explain syscall opne"), 125);
}

Test(syscall_rules, bad_rules_are_refused_with_the_reason)
{
    static const char *const faults[][2] = {
        {"--deny syscall=ptrce", "did you mean 'ptrace'?"},
        {"--deny syscall=network", "did you mean '@network'?"},
        {"--deny 'syscall={read,wirte}'", "'wirte'"},
        {"--deny 'syscall=zz*'", "matches no system call"},
        {"--deny syscall=@all", "use @basic, @network"},
        {"--deny syscall=exit_group", "must be able to exit"},
        {"--ask syscall=read", "cannot ask"},
        {"--allow syscall=mount", "change what paths and addresses mean"},
        {"--allow 'syscall=io_uring*'", "no call that sysgate can see"},
    };

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct process *check = shell("sysgate check %s", faults[i][0]);

        expect_status(check, 125);
        expect_contains(check->err, faults[i][1]);
    }
    expect_text(shell("sysgate check --deny syscall=socketcall --allow 'syscall=*'")->err, "");
}

Test(syscall_rules, a_tcp_socket_skips_the_supervisor_but_no_rule_and_nothing_like_it_does)
{
    for (const char *const *tcp =
             WORDS("AF_INET SOCK_STREAM 0", "AF_INET6 SOCK_STREAM+SOCK_NONBLOCK 6");
         *tcp; tcp++) {
        expect_status(supervised("", "call socket %s", *tcp), 0);
        expect_text(supervised("--deny syscall=socket", "call socket %s", *tcp)->out, "EPERM\n");
    }
    wrap_sysgate(""); /* an outer filter would give its own answer */
    /* SCTP, MPTCP, vsock, and TCP's number on a raw socket. */
    for (const char *const *other = WORDS("AF_INET SOCK_STREAM 132", "AF_INET6 SOCK_STREAM 262",
                                          "40 SOCK_STREAM 0", "AF_INET SOCK_RAW 6");
         *other; other++) {
        expect_text(supervised("", "call socket %s", *other)->out, "EPERM\n");
        expect_record("op=syscall", "name=socket", "verdict=deny");
    }
}
