/* Rules hold where the kernel or another sandbox withholds something, and the log says what. */
#include <sys/socket.h>

#include "base/text.h"
#include "tests/e2e/harness.h"

SUITE(anywhere);

#define NOTHING ((const char *const[]){NULL})

static void expect_file_rules_hold(void)
{
    struct process *run = supervised("--deny write=kept", "cat ~/outside/file; echo 1 > kept;"
                                                          "mkdir sub && cd sub && echo made > file;"
                                                          "mv file moved && cat moved");

    expect_text(run->out, "made\n");
    expect_true(!exists("kept") && exists("sub/moved"));
    expect_record("op=open", "path=~/outside/file", "verdict=deny", "error=EACCES");
    expect_text(supervised("--allow 'read=~/outside'", "cat ~/outside/file")->out, SECRET);
}

static void expect_exec_rules_hold(void)
{
    prepare("cp /bin/echo tool");

    expect_text(supervised("", "./tool ran")->out, "ran\n");
    expect_record("op=exec", "path=./tool", "verdict=allow");
    expect_status(supervised("--deny exec=tool", "./tool ran"), 126);
    expect_record("op=exec", "path=./tool", "verdict=deny");
}

static void expect_connect_rules_hold(const char *family, const char *where)
{
    struct server *server = serve(SOCK_STREAM, where);
    const char *line = formatted("call socket %s SOCK_STREAM 0 , connect %%1 address:%s ,"
                                 " write %%1 ping 4 , read %%1 buffer 99 , write 1 buffer %%4",
                                 family, server->address);

    expect_text(supervised("", "%s", line)->out, "3\nEACCES\n");
    expect_number(server_visits(server), 0);
    expect_contains(supervised(formatted("--allow connect=%s", server->address), "%s", line)->out,
                    SERVED);
    expect_record("op=connect", "verdict=allow", "!error");
}

static void expect_listen_rules_hold(void)
{
    const char *address = formatted("127.0.0.1:%d", free_port());
    const char *line = formatted(
        "call socket AF_INET SOCK_STREAM 0 , bind %%1 address:%s , listen %%1 1", address);

    expect_contains(supervised(formatted("--deny listen=%s", address), "%s", line)->out, "EACCES");
    expect_status(supervised(formatted("--allow listen=%s", address), "%s", line), 0);
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !text_equal(word, *words))
        words++;
    return *words;
}

static void expect_only_lost(const char *wrapper, const char *const *lost)
{
    const char *const *name =
        WORDS("landlock", "signal_scope", "killable", "ptrace", "pidfd_getfd");

    for (; *name; name++) {
        wrap_sysgate("");
        bool wanted = has_protection(*name) && !is_among(*name, lost);

        wrap_sysgate(wrapper);
        if (has_protection(*name) != wanted)
            EXPECT(formatted("the start record should say that %s is %s", *name,
                             wanted ? "in force" : "lost"));
    }
}

static void expect_works_inside(const char *wrapper, const char *const *lost)
{
    wrap_sysgate(wrapper);
    expect_file_rules_hold();
    expect_exec_rules_hold();
    expect_connect_rules_hold("AF_INET", "127.0.0.1");
    expect_connect_rules_hold("AF_UNIX", "socket");
    expect_listen_rules_hold();
    expect_only_lost(wrapper, lost);
}

Test(anywhere, rules_hold_in_a_container_with_no_capabilities)
{
    expect_works_inside("outer docker", WORDS("pidfd_getfd"));
}

Test(anywhere, rules_hold_without_landlock)
{
    expect_works_inside("outer no-landlock", WORDS("landlock", "signal_scope"));
}

Test(anywhere, rules_hold_without_killable_waits)
{
    expect_works_inside("outer no-killable", WORDS("killable"));
}

Test(anywhere, rules_hold_without_ptrace)
{
    expect_works_inside("outer no-ptrace", WORDS("ptrace"));
}

Test(anywhere, rules_hold_inside_bubblewrap)
{
    expect_works_inside("bwrap --dev-bind / / --unshare-user --unshare-pid --proc /proc", NOTHING);
}

static void expect_stopped(struct process *run, const char *cause)
{
    expect_status(run, 125);
    expect_contains(run->err, cause);
    expect_true(!exists("ran"));
}

Test(anywhere, another_listener_stops_the_run_with_its_cause)
{
    wrap_sysgate("outer listener");

    expect_stopped(supervised("", "touch ran"), "listener");
    expect_stopped(supervised("--log own.jsonl", "touch ran"), "listener");
    expect_true(!exists("own.jsonl"));
    expect_text(shell("find \"$HOME\" $XDG_STATE_HOME -name audit.jsonl")->out, "");
}

Test(anywhere, a_run_inside_a_run_stops_with_its_cause)
{
    wrap_sysgate("");
    prepare("cp -L $(command -v sysgate) inner");

    expect_stopped(supervised("", "./inner run -- touch ran"), "cannot be nested");
}
